"""Reading the markup of `otter assign`, in its block format and in its older format."""

import ast
import math
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from grader.model.notebook_tests import TestCell
from grader.notebooks.code import parse_test, translate_code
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

_BOUNDARY = re.compile(
    r"#\s*(ASSIGNMENT CONFIG|(?:BEGIN|END) (?:QUESTION|PROMPT|SOLUTION|TESTS))\b.*", re.IGNORECASE
)
_FENCE = re.compile(r"\s*```\{?otter\}?[ \t]*\n(.*?)\n?```\s*", re.DOTALL)
_OLD_HEADER = re.compile(r"(?ms)^```[ \t]*\n\s*BEGIN (QUESTION|ASSIGNMENT)[ \t]*\n(.*?)^```[ \t]*$")
_OLD_TEST = re.compile(r"\s*(#+\s*(hidden\s*)?test\b|['\"]{3}\s*#\s*BEGIN TEST CONFIG)", re.I)
_TEXT_SOLUTION = re.compile(r"(?im)^\s*(<strong>|\*\*)solution:?(</strong>|\*\*)")
_TEST_CONFIG = re.compile(
    r"(?is)\s*['\"]{3}\s*#\s*BEGIN TEST CONFIG[^\n]*\n(.*?)['\"]{3};?\s*#\s*END TEST CONFIG[^\n]*"
)
_IGNORED_CELL = re.compile(r"\s*#+\s*IGNORE\s*#*\s*(\n|$)", re.IGNORECASE)
_DROPPED_LINE = re.compile(r"# ?(SOLUTION NO PROMPT|SEED|(BEGIN|END) PROMPT)\s*$")
_SOLUTION_LINE = re.compile(r"(\s*)(.*?)# ?SOLUTION")
_ASSIGNMENT_TARGET = re.compile(r"(?:[\w.]++(?:\[[^=]*?\])*(?:,\s*)?)++\s*=(?!=)")
_PLUGIN_CALL = re.compile(r"otter\.(run_plugin|Notebook\(.*\)\.)")
_TEXT_STUB = "_Type your answer here, replacing this text._"
_SEED = "__import__('numpy').random.seed({0}); __import__('random').seed({0})"
_QUESTION_KEYS = {"name", "points", "manual", "check_cell", "all_or_nothing"}
_TEST_KEYS = {"points", "hidden", "failure_message"}


@dataclass
class _Case:
    cell: TestCell
    is_hidden: bool
    points: float | None


@dataclass
class _Question:
    number: int
    config: dict[str, Any]
    start: int  # The index of its first cell.
    answer_start: int | None = None
    has_prompt: bool = False
    cases: list[_Case] = field(default_factory=list)


def is_otter_notebook(cells: list[Any]) -> bool:
    """Return whether one of `cells` starts a question or holds the assignment's configuration."""
    return any(
        (_read_boundary(cell) or [""])[0] in ("BEGIN QUESTION", "ASSIGNMENT CONFIG")
        or (cell.cell_type == "markdown" and _OLD_HEADER.search(cell.source))
        for cell in cells
    )


def read_otter(cells: list[Any]) -> SourceNotebook:
    """Return the assignment in `cells`. Raises MarkupError."""
    reader = _Reader()
    for number, cell in enumerate(cells, 1):
        reader.add_cell(number, cell)
    return reader.finish()


def _read_boundary(cell: Any) -> tuple[str, str] | None:
    """Return the marker in the first line of `cell`, and the YAML below it."""
    fence = _FENCE.fullmatch(cell.source) if cell.cell_type == "markdown" else None
    if not (fence or cell.cell_type == "raw"):
        return None
    first, _, rest = (fence[1] if fence else cell.source).strip().partition("\n")
    match = _BOUNDARY.fullmatch(first.strip())
    return (match[1].upper(), rest) if match else None


class _Reader:
    def __init__(self) -> None:
        self._notebook = SourceNotebook("otter")
        self._question: _Question | None = None
        self._block = ""  # "PROMPT", "SOLUTION" or "TESTS".
        self._is_old_question = False  # It has no END QUESTION: one answer cell, then its tests.
        self._names: set[str] = set()
        self._unused_keys: list[str] = []
        self._uses_functions = False
        self._seed_assignment: tuple[str, Any] | None = None

    def add_cell(self, number: int, cell: Any) -> None:
        if _IGNORED_CELL.match(cell.source) and cell.cell_type != "markdown":
            return
        is_code = cell.cell_type == "code"
        if self._is_old_question and self._question:
            is_test = is_code and _OLD_TEST.match(cell.source)
            if self._block == "TESTS" and not is_test:
                self._end_question()
            elif is_test:
                self._block = "TESTS"
        if boundary := _read_boundary(cell):
            self._add_boundary(number, *boundary)
        elif cell.cell_type == "markdown" and (header := _OLD_HEADER.search(cell.source)):
            self._add_old_header(number, cell, header)
        elif self._block == "TESTS" and is_code:
            self._add_case(number, cell)
        elif self._block == "TESTS":  # It may describe a hidden test.
            self._notebook.notes.append(f"Cell {number} is text among tests, and is left out.")
        else:
            self._add_content(number, cell, cell.source)
            self._block = "TESTS" if self._is_old_question else self._block

    def finish(self) -> SourceNotebook:
        if self._question and not self._is_old_question:
            raise MarkupError(self._question.number, "BEGIN QUESTION has no END QUESTION. Add one")
        if self._question:
            self._end_question()
        if keys := ", ".join(dict.fromkeys(self._unused_keys)):
            self._notebook.notes.append(f"These otter settings have no effect: {keys}.")
        return self._notebook

    def _add_boundary(self, number: int, marker: str, text: str) -> None:
        action, _, block = marker.partition(" ")
        if marker == "ASSIGNMENT CONFIG":
            self._configure(number, _load_yaml(number, text))
        elif marker == "BEGIN QUESTION" and not self._question:
            self._begin_question(number, text)
        elif marker == "END QUESTION" and self._question and not self._block:
            self._end_question()
        elif action == "BEGIN" and block != "QUESTION" and self._question and not self._block:
            self._block = block
            self._question.has_prompt |= block == "PROMPT"
        elif action == "END" and block == self._block:
            self._block = ""
        else:
            opened = self._block or ("QUESTION" if self._question else "")
            problem = f"inside BEGIN {opened}" if opened else "outside a question"
            raise MarkupError(number, f"{marker} is {problem}. Correct the order of the markers")

    def _add_old_header(self, number: int, cell: Any, header: re.Match[str]) -> None:
        if self._question:
            self._end_question()
        if header[1] == "QUESTION":
            self._begin_question(number, header[2])
        else:
            self._configure(number, _load_yaml(number, header[2]))
        if text := (cell.source[: header.start()] + cell.source[header.end() :]).strip():
            self._add_content(number, cell, text)
        if header[1] == "QUESTION":
            self._block, self._is_old_question = "SOLUTION", True

    def _configure(self, number: int, config: dict[str, Any]) -> None:
        notebook = self._notebook
        generate, tests, seed = (
            value if isinstance(value := config.pop(key, None), dict) else {}
            for key in ("generate", "tests", "seed")
        )
        for target, key in (
            (notebook.files, "files"),
            (notebook.files, "student_files"),
            (notebook.hidden_files, "autograder_files"),
        ):
            if not isinstance(paths := config.pop(key, None) or [], list):
                raise MarkupError(number, f"`{key}` must be a list of paths, not {paths!r}")
            target += map(str, paths)
        self._uses_functions = tests.pop("ok_format", True) is False
        variable = seed.get("variable") or generate.pop("seed_variable", None)
        value = seed.get("autograder_value", generate.pop("seed", None))
        if value is not None and not (type(value) is int and str(variable).isidentifier()):
            raise MarkupError(number, f"the seed must be an integer, not {value!r}")
        if variable and value is not None:
            public_value = seed.get("student_value", value)
            self._seed_assignment = variable, public_value
            notebook.public_prologue = f"{variable} = {public_value!r}"
            notebook.hidden_prologue = f"{variable} = {value}"
        elif value is not None:
            notebook.public_prologue = notebook.hidden_prologue = _SEED.format(value)
        self._unused_keys += map(str, config)
        self._unused_keys += [f"generate.{key}" for key in generate]
        self._unused_keys += [f"tests.{key}" for key in tests]

    def _begin_question(self, number: int, text: str) -> None:
        config = _load_yaml(number, text)
        name = config["name"] = re.sub(r"[^\w-]", "_", str(config.get("name") or ""))
        if not name or name in self._names:
            raise MarkupError(number, f"the question needs a `name` of its own, not {name!r}")
        self._names.add(name)
        self._unused_keys += [f"{key} of a question" for key in config if key not in _QUESTION_KEYS]
        self._question = _Question(number, config, len(self._notebook.cells))

    def _add_content(self, number: int, cell: Any, text: str) -> None:
        cells, question = self._notebook.cells, self._question
        lines = _remove_ignored_lines(number, text)
        solved = join_lines(lines)
        kind: CellKind = "answer" if self._block else "prose"
        released: str | None = solved
        if cell.cell_type == "code":
            if _PLUGIN_CALL.search(solved):
                self._notebook.notes.append(f"Cell {number} calls an otter plugin: it is left out.")
                return
            released = self._replace_seed(_remove_solutions(number, lines))
            has_markers = released != self._replace_seed(solved)
            if has_markers and not self._block and re.search(r"# ?(BEGIN )?SOLUTION", solved):
                self._notebook.notes.append(
                    f"Cell {number} is outside a solution block. Its solution is removed too."
                )
            kind = "answer" if self._block or has_markers else "given"
        elif _TEXT_SOLUTION.search(solved) or (
            self._block == "SOLUTION" and not self._is_old_question
        ):
            is_first = question and not question.has_prompt and question.answer_start is None
            kind, released = "answer", _TEXT_STUB if is_first else None
        if question and self._block and question.answer_start is None:
            question.answer_start = len(cells)
        attachments = cell.get("attachments", {})
        cells.append(Cell(number, cell.cell_type, kind, released, solved, attachments))
        if self._seed_assignment and cell.cell_type == "code":
            cells[-1].solved = self._replace_seed(solved)

    def _replace_seed(self, text: str) -> str:
        if not self._seed_assignment:
            return text
        variable, value = self._seed_assignment
        return re.sub(rf"(?m)^([ \t]*{variable}[ \t]*=)(?!=).*", rf"\1 {value!r}", text)

    def _add_case(self, number: int, cell: Any) -> None:
        assert self._question
        text, config = cell.source.strip("\n"), {}
        first_line = text.partition("\n")[0]
        is_hidden = bool(re.match(r"\s*#.*\bhidden\b", first_line, re.IGNORECASE))
        if is_hidden or (_OLD_TEST.match(first_line) and first_line.lstrip().startswith("#")):
            text = text.partition("\n")[2]
        if match := _TEST_CONFIG.search(text):
            config, text = _load_yaml(number, match[1]), text[: match.start()] + text[match.end() :]
        self._unused_keys += [f"{key} of a test" for key in config if key not in _TEST_KEYS]
        source = translate_code(join_lines(_remove_ignored_lines(number, text)))
        if not (body := parse_test(number, source).body):
            return
        test_cell = TestCell(source, advice=str(config.get("failure_message") or ""))
        if self._uses_functions:
            test_cell.source = _build_function_test(number, body[0])
        else:
            _set_saved_output(test_cell, cell)
        points = None if config.get("points") is None else _read_points(number, config["points"])
        self._question.cases.append(_Case(test_cell, bool(config.get("hidden", is_hidden)), points))

    def _end_question(self) -> None:
        question, notebook = self._question, self._notebook
        assert question
        self._question, self._block, self._is_old_question = None, "", False
        name, cells = question.config["name"], notebook.cells
        if question.config.get("manual"):
            self._add_manual_question(question)
        elif not question.cases:
            notebook.notes.append(f"{name} has no tests and is not manual, so it earns no points.")
        if question.cases:
            tested = TestedQuestion(name, len(cells))
            _add_tests(tested, question)
            notebook.questions.append(tested)
            if tested.public and question.config.get("check_cell", True):
                cells.append(Cell(question.number, "code", "check", name))

    def _add_manual_question(self, question: _Question) -> None:
        cells, name = self._notebook.cells, question.config["name"]
        start = len(cells) if question.answer_start is None else question.answer_start
        if start == len(cells):
            cells.append(Cell(question.number, "markdown", "answer", _TEXT_STUB))
        prompts = [c.released for c in cells[question.start : start] if c.kind == "prose"]
        model_answer = "\n\n".join(
            f"```python\n{cell.solved}\n```" if cell.cell_type == "code" else cell.solved
            for cell in cells[start:]
            if cell.solved and cell.solved != cell.released
        )
        total = question.config.get("points")
        points = 1 if total is None else 0
        if question.cases:
            points = 0
            self._notebook.notes.append(f"{name} is manual and has tests. They earn its points.")
        elif total is not None:
            points = _read_points(question.number, total)
        text = "\n\n".join(filter(None, prompts)) or name
        self._notebook.manual_questions.append(
            ManualQuestion(name, points, text, range(start, len(cells)), model_answer)
        )


def _load_yaml(number: int, text: str) -> dict[str, Any]:
    try:
        config = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise MarkupError(number, f"its YAML is invalid: {error}") from error
    if not isinstance(config, dict):
        raise MarkupError(number, f"its YAML must have `key: value` lines, not {config!r}")
    return config


def _read_points(number: int, value: Any) -> Any:
    if type(value) not in (int, float) or not 0 <= value < math.inf:
        raise MarkupError(number, f"points must be a number, 0 or more, not {value!r}")
    return value


def _remove_ignored_lines(number: int, text: str) -> list[str]:
    lines = remove_regions(number, text.split("\n"), "# BEGIN IGNORE", "# END IGNORE")
    return [line for line in lines if not line.rstrip().endswith("# IGNORE")]


def _remove_solutions(number: int, lines: list[str]) -> str:
    kept = []
    for line in remove_regions(number, lines, "BEGIN SOLUTION", "END SOLUTION", ("...",)):
        if _DROPPED_LINE.search(line):
            continue
        if match := _SOLUTION_LINE.match(line):
            target = _ASSIGNMENT_TARGET.match(match[2])
            line = f"{match[1]}{target[0]} ..." if target else f"{match[1]}..."
        kept.append(line)
    return join_lines(kept)


def _build_function_test(number: int, function: ast.stmt) -> str:
    """Return `function` and a call that passes it the globals that its parameters name."""
    if not isinstance(function, ast.FunctionDef):
        raise MarkupError(number, "with `ok_format: false`, a test must start with a function")
    names = (argument.arg for argument in function.args.args)
    arguments = ", ".join("globals()" if name == "env" else name for name in names)
    return f"{ast.unparse(function)}\n{function.name}({arguments})"


def _set_saved_output(test_cell: TestCell, cell: Any) -> None:
    outputs = [
        o for o in cell.outputs if o.output_type == "execute_result" or o.get("name") == "stdout"
    ]
    test_cell.output = "".join(o.get("text") or o.data.get("text/plain", "") for o in outputs)
    test_cell.compares_prints = any(output.output_type == "stream" for output in outputs)
    test_cell.needs_output = not cell.outputs


def _resolve_points(question: _Question) -> list[float]:
    """Return the points of each case: those without their own share what is left."""
    total, cases, number = question.config.get("points"), question.cases, question.number
    if isinstance(total, dict) and "each" in total:
        total = [total["each"]] * len(cases)
    if isinstance(total, list):
        if len(total) != len(cases):
            raise MarkupError(number, f"`points` has {len(total)} values for {len(cases)} tests")
        return [_read_points(number, points) for points in total]
    assigned = sum(case.points or 0 for case in cases)
    remainder = (0 if assigned else 1) if total is None else _read_points(number, total) - assigned
    if remainder < -1e-9:
        raise MarkupError(number, f"its tests have {assigned} points, but `points` is {total}")
    share = max(remainder, 0) / max(1, sum(case.points is None for case in cases))
    share = int(share) if share.is_integer() else share
    return [share if case.points is None else case.points for case in cases]


def _add_tests(tested: TestedQuestion, question: _Question) -> None:
    cases, points, setup = question.cases, _resolve_points(question), list[str]()
    is_single = question.config.get("all_or_nothing") and len(cases) > 1
    has_hidden = any(case.is_hidden for case in cases)
    for index, (case, case_points) in enumerate(zip(cases, points, strict=True), 1):
        test = SourceTest(f"{tested.name}-{index}", 0 if is_single else case_points, [case.cell])
        test.title = f"{'hidden ' * case.is_hidden}test {index} of {tested.name}"
        if not case.is_hidden and (has_hidden or not is_single):
            tested.public.append(test)
            setup.append(case.cell.source)
        elif not is_single:
            test.setup, setup = setup, []
            tested.hidden.append(test)
    if is_single:
        whole = SourceTest(
            tested.name, sum(points), [case.cell for case in cases], f"all tests of {tested.name}"
        )
        (tested.hidden if has_hidden else tested.public).append(whole)
