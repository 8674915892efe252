"""Reading nbgrader's markup: cell metadata of any schema version, and comment markers."""

import ast
import math
import re
from collections.abc import Container
from typing import Any

from grader.model.notebook_tests import TestCell
from grader.notebooks.code import has_code, parse_test, translate_code
from grader.notebooks.model import (
    Cell,
    CellKind,
    ManualQuestion,
    MarkupError,
    SourceNotebook,
    SourceTest,
    TestedQuestion,
    join_lines,
    remove_regions,
)

SNAPSHOT_HOOK = "_compare_with_reference"  # The function that an AUTOTEST line calls.

_CODE_STUB = ("# YOUR CODE HERE", "raise NotImplementedError()")
_TEXT_STUB = ("YOUR ANSWER HERE",)
_AUTOTEST = re.compile(r"(\s*)#+\s*(HASHED\s+)?AUTOTEST\b(.*)")
_GENERATED_ID = re.compile(r"cell-[0-9a-f]{8,}|[0-9a-f-]{20,}")
_SUPPORTED_SCHEMA = 3


def is_nbgrader_notebook(cells: list[Any]) -> bool:
    """Return whether one of `cells` has nbgrader's metadata for an answer, a test or a task."""
    roles = (cell.metadata.get("nbgrader") or {} for cell in cells)
    return any(role.get(key) for role in roles for key in ("solution", "grade", "task"))


def read_nbgrader(cells: list[Any]) -> SourceNotebook:
    """Return the assignment in `cells`. Raises MarkupError."""
    reader = _Reader()
    for number, cell in enumerate(cells, 1):
        reader.add_cell(number, cell)
    reader.end_question()
    return reader.notebook


class _Reader:
    """Test cells with no other code between them form one question."""

    def __init__(self) -> None:
        self.notebook = SourceNotebook("nbgrader")
        self._question: TestedQuestion | None = None
        self._check_index = 0  # Where the check cell of that question belongs.
        self._answer_id = ""
        self._ids: set[str] = set()
        self._unused_setup: list[str] = []

    def add_cell(self, number: int, cell: Any) -> None:
        role, is_code = cell.metadata.get("nbgrader") or {}, cell.cell_type == "code"
        is_graded, is_answer = role.get("grade") or role.get("task"), role.get("solution")
        identifier = self._read_id(number, role) if is_graded or is_answer else ""
        points = _read_points(number, role) if is_graded else 0
        lines = cell.source.split("\n")
        public = remove_regions(number, lines, "BEGIN HIDDEN TESTS", "END HIDDEN TESTS")
        public = remove_regions(number, public, "BEGIN MARK SCHEME", "END MARK SCHEME")
        stub = _CODE_STUB if is_code else _TEXT_STUB
        released = remove_regions(number, public, "BEGIN SOLUTION", "END SOLUTION", stub)
        has_solution = released != public
        released = [line for line in released if not _AUTOTEST.match(line)]
        if is_answer and not has_solution:
            released = list(stub)
        is_test = is_code and role.get("grade") and not is_answer
        if is_code and not is_test:
            if has_code(cell.source) or is_answer:
                self.end_question()
            if "BEGIN HIDDEN TESTS" in cell.source.upper():
                self.notebook.notes.append(
                    f"Cell {number} is not a test cell. Its hidden tests are left out."
                )
        kind: CellKind = "answer" if is_answer or has_solution else "given" if is_code else "prose"
        if is_test:
            if has_solution:
                raise MarkupError(number, "a test cell has a solution. Move it to an answer cell")
            self._add_tests(number, identifier, points, public, lines)
            kind, public = "test", released
        elif is_code and is_answer:
            self._answer_id = identifier
        text, attachments = join_lines(released), cell.get("attachments", {})
        self.notebook.cells.append(
            Cell(number, cell.cell_type, kind, text, join_lines(public), attachments)
        )
        if is_graded and not is_test:
            self._add_manual_question(identifier, points, cell, is_task=not is_answer)

    def end_question(self) -> None:
        question, notebook = self._question, self.notebook
        if question and question.public:
            number = notebook.cells[self._check_index - 1].number
            notebook.cells.insert(self._check_index, Cell(number, "code", "check", question.name))
            for manual in notebook.manual_questions:
                if manual.answer.start >= self._check_index:
                    manual.answer = range(manual.answer.start + 1, manual.answer.stop + 1)
        self._question, self._unused_setup = None, []

    def _read_id(self, number: int, role: dict[str, Any]) -> str:
        version = role.get("schema_version", 0)
        if not isinstance(version, int) or version > _SUPPORTED_SCHEMA:
            raise MarkupError(number, f"schema_version {version!r} is not one of 0 to 3")
        base = re.sub(r"[^\w-]", "_", str(role.get("grade_id") or f"cell_{number}"))
        identifier = _make_unique(base, self._ids)
        self._ids.add(identifier)
        return identifier

    def _add_tests(
        self, number: int, identifier: str, points: float, public: list[str], lines: list[str]
    ) -> None:
        notebook = self.notebook
        if not self._question:
            name = self._answer_id or identifier
            name = f"q{len(notebook.questions) + 1}" if _GENERATED_ID.fullmatch(name) else name
            name = _make_unique(name, {question.name for question in notebook.questions})
            self._question = TestedQuestion(name, len(notebook.cells))
            notebook.questions.append(self._question)
        self._check_index = len(notebook.cells) + 1
        visible, whole = (_expand_autotests(number, part) for part in (public, lines))
        tree = parse_test(number, whole)
        is_hidden = not has_code(visible) or not ast.compare(tree, parse_test(number, visible))
        is_hidden &= has_code(whole)
        title = " ".join((ast.get_docstring(parse_test(number, visible)) or "").split())
        cell = TestCell(whole, full_credit=points)
        if not is_hidden:
            self._question.public.append(SourceTest(identifier, points, [cell], title))
            self._unused_setup.append(whole)
            return
        if has_code(visible):  # The points belong to the whole cell.
            self._question.public.append(
                SourceTest(f"{identifier} (visible part)", 0, [TestCell(visible)], title)
            )
        self._question.hidden.append(
            SourceTest(identifier, points, [cell], title, self._unused_setup)
        )
        self._unused_setup = []

    def _add_manual_question(
        self, identifier: str, points: float, cell: Any, *, is_task: bool
    ) -> None:
        cells = self.notebook.cells
        prompts = (c.released for c in reversed(cells) if c.kind == "prose" and c.released)
        model_answer = cell.source if cell.source.strip() != cells[-1].released else ""
        if cell.cell_type == "code":
            model_answer = f"```python\n{model_answer}\n```"
        text = next(prompts, identifier)
        if is_task:
            cells.append(Cell(cells[-1].number, "markdown", "answer", _TEXT_STUB[0]))
        answer = range(len(cells) - 1, len(cells))
        self.notebook.manual_questions.append(
            ManualQuestion(identifier, points, text, answer, model_answer)
        )


def _read_points(number: int, role: dict[str, Any]) -> float:
    try:
        points = float(role.get("points") or 0)  # Schema 0 has strings, which may be empty.
    except TypeError, ValueError:
        points = -1
    if not 0 <= points < math.inf:
        raise MarkupError(number, f"points must be a number, 0 or more, not {role['points']!r}")
    return int(points) if points.is_integer() else points


def _make_unique(name: str, taken: Container[str]) -> str:
    unique, count = name, 1
    while unique in taken:
        count += 1
        unique = f"{name}_{count}"
    return unique


def _expand_autotests(number: int, lines: list[str]) -> str:
    """Return `lines` of the cell `number` as Python, with a call for each AUTOTEST expression."""
    expanded = []
    for line in lines:
        if match := _AUTOTEST.match(line):
            statements = parse_test(number, match[3].strip().removesuffix(";")).body
            expanded += [
                f"{match[1]}{SNAPSHOT_HOOK}({ast.unparse(node)}, hashed={bool(match[2])})"
                for node in statements
            ]
        elif not re.search(r"#.*(BEGIN|END) HIDDEN TESTS", line, re.IGNORECASE):
            expanded.append(line)
    return translate_code(join_lines(expanded))
