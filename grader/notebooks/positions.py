"""Finding where each question stands in a student's notebook, from the text of its cells.

The cells are aligned with those of the released notebook: first the unchanged ones, then, in the
gaps, edited cells by their words and answers by the names that they bind. A question ends before
the first cell that corresponds to its tests, to its check cell or to anything after them.
"""

import ast
import difflib
import functools
import re
from itertools import pairwise
from typing import ClassVar

from grader.analysis.statements import split_cell
from grader.model.notebook_tests import CellPattern, NotebookLayout
from grader.model.submission import Program, SourceCell

_MAX_WORDS = 60
_MAX_GAP_PAIRS = 40_000
_MIN_SIMILARITY = 0.6
_BLANK = re.compile(r"(?m)(^|=)[ \t]*+(\.\.\.|raise NotImplementedError(\(\))?)[ \t]*+(#.*)?$")
_NOISE = re.compile(r"<!--[^<>]*-->|;base64,[A-Za-z0-9+/=]*")


def normalize_words(text: str) -> str:
    """Return the first words of the cell `text`, without the comments that otter adds to prose."""
    return " ".join(re.findall(r"\w+", _NOISE.sub("", text)[:2000].casefold())[:_MAX_WORDS])


class QuestionLocator:
    """The positions of the questions of `layout` in `program`."""

    _latest: ClassVar[QuestionLocator | None] = None

    @classmethod
    def get_instance(cls, layout: NotebookLayout, program: Program) -> QuestionLocator:
        """Return a locator for `layout` and `program`, which is reused for their next question."""
        latest = cls._latest
        if not (latest and latest._layout is layout and latest._code is program.cells):
            latest = cls._latest = cls(layout, program)
        return latest

    def __init__(self, layout: NotebookLayout, program: Program) -> None:
        self._layout, self._code = layout, program.cells
        self._is_saved = all(cell.number for cell in program.cells)  # Not a kernel or a script.
        cells = [(cell, True) for cell in program.cells] + [(c, False) for c in program.prose]
        cells.sort(key=lambda pair: pair[0].number)
        described = ((cell, _describe_cell(cell, is_code=is_code)) for cell, is_code in cells)
        self._cells = [(cell, pattern) for cell, pattern in described if pattern.words]

    def count_cells(self, question: str) -> int:
        """Return how many code cells run before the tests of `question`."""
        position = self._layout.questions[question].position
        if not self._is_saved:
            return self._count_kernel_cells(position)
        later = [pair for pair in self._pairs if pair[0] >= position]
        if not later:
            return len(self._code)
        index = later[0][1]
        if self._cells[index][1] == CellPattern("check", question):  # It may have been copied.
            end = later[1][1] if later[1:] else len(self._cells)
            index = max(i for i in range(index, end) if self._cells[i][1] == self._cells[index][1])
        count = sum(cell.number < self._cells[index][0].number for cell in self._code)
        return max([count, *self._find_late_answers(question, count)])

    def list_test_locations(self) -> list[str]:
        """Return the locations of the student's copies of test cells."""
        pairs = self._pairs if self._is_saved else []
        return [
            self._cells[j][0].location for i, j in pairs if self._layout.cells[i].kind == "test"
        ]

    def find_unwritten_name(self, question: str, names: set[str]) -> str | None:
        """Return one of `names` that, at `question`, is still the blank that was released."""
        cells = self._code[: self.count_cells(question)]
        nodes = {name: s.node for c in cells for s in split_cell(c) for name in s.bound_names}
        is_cell_blank = any(_BLANK.search(cell.text) for cell in cells[-1:])
        for name in sorted(names):
            match nodes.get(name):
                case None if is_cell_blank and name not in nodes:
                    return name
                case ast.FunctionDef(body=[*_, ast.Expr(ast.Constant(value))]) if value is ...:
                    return name
        return None

    def _count_kernel_cells(self, position: int) -> int:
        """A kernel is graded as it is now, except for the test cells that it has just run."""
        tests = {p.words for p in self._layout.cells[position:] if p.kind == "test"}
        count = len(self._code)
        while count and normalize_words(self._code[count - 1].text) in tests - {""}:
            count -= 1
        return count

    def _find_late_answers(self, question: str, count: int) -> list[int]:
        """Return the ends of the cells that first define a tested name, if that is too late."""
        names, ends = self._layout.questions[question].final_names, self._first_definitions
        return [ends[name] for name in names if ends.get(name, 0) > count]

    @functools.cached_property
    def _first_definitions(self) -> dict[str, int]:
        """By name, the number of code cells up to its first definition that is not a blank."""
        ends: dict[str, int] = {}
        for end, cell in enumerate(self._code, 1):
            for statement in split_cell(cell):
                for name in () if _BLANK.search(statement.text) else statement.bound_names:
                    ends.setdefault(name, end)
        return ends

    @functools.cached_property
    def _pairs(self) -> list[tuple[int, int]]:
        """The indexes of corresponding cells, in the layout and in the student's notebook."""
        released, submitted = self._layout.cells, [pattern for _, pattern in self._cells]
        # An unchanged answer cell does not identify its question: many have the same text.
        keys = [(p.kind == "check", p.words if p.kind != "answer" else "") for p in released]
        own_keys = [(pattern.kind == "check", pattern.words) for pattern in submitted]
        blocks = difflib.SequenceMatcher(None, keys, own_keys, autojunk=False).get_matching_blocks()
        pairs = [(i + k, j + k) for i, j, size in blocks for k in range(size)]
        bounds = [(-1, -1), *pairs, (len(released), len(submitted))]
        for (top, left), (bottom, right) in pairwise(bounds):
            gap = _align_gap(released[top + 1 : bottom], submitted[left + 1 : right])
            pairs += [(top + 1 + i, left + 1 + j) for i, j in gap]
        return sorted(pairs)


def _describe_cell(cell: SourceCell, *, is_code: bool) -> CellPattern:
    if cell.checked_question and not cell.text:
        return CellPattern("check", cell.checked_question)
    if not is_code:
        return CellPattern("prose", normalize_words(cell.text))
    names = {*statement.bound_names for statement in split_cell(cell)}
    return CellPattern("given", normalize_words(cell.text), tuple(sorted(names)))


def _align_gap(released: list[CellPattern], submitted: list[CellPattern]) -> list[tuple[int, int]]:
    """Return the order-preserving pairs of indexes with the largest sum of similarities."""
    if not 0 < len(released) * len(submitted) <= _MAX_GAP_PAIRS:
        return []
    totals = [[0.0] * (len(submitted) + 1) for _ in range(len(released) + 1)]
    for i, pattern in enumerate(released):
        for j, other in enumerate(submitted):
            matched = totals[i][j] + _measure_similarity(pattern, other)
            totals[i + 1][j + 1] = max(matched, totals[i][j + 1], totals[i + 1][j])
    pairs, i, j = [], len(released), len(submitted)
    while i and j:
        if totals[i][j] == totals[i][j - 1]:
            j -= 1
        elif totals[i][j] == totals[i - 1][j]:
            i -= 1
        else:
            i, j = i - 1, j - 1
            pairs.append((i, j))
    return pairs


def _measure_similarity(released: CellPattern, submitted: CellPattern) -> float:
    if "check" in (released.kind, submitted.kind):
        return float(released == submitted)
    if (released.kind == "prose") != (submitted.kind == "prose"):
        return 0
    shared_names = len({*released.names} & {*submitted.names}) / max(1, len(released.names))
    words, other = set(released.words.split()), set(submitted.words.split())
    shared_words = len(words & other) / len(words | other)
    if released.kind == "answer":
        return shared_names + shared_words / 2 if shared_names else 0
    return shared_words if shared_words >= _MIN_SIMILARITY else 0
