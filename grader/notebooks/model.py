"""A source notebook, independent of the markup that it was written in."""

from dataclasses import dataclass, field
from typing import Any, Literal

from grader.model.notebook_tests import TestCell

type CellKind = Literal["prose", "given", "answer", "test", "check"]


class MarkupError(ValueError):
    """Invalid markup in the cell `number`, counted from 1."""

    def __init__(self, number: int, problem: str) -> None:
        super().__init__(f"cell {number}: {problem}")


@dataclass
class Cell:
    """One cell, as students get it and as it is solved."""

    number: int  # In the source notebook, from 1.
    cell_type: str
    kind: CellKind
    released: str | None  # None if students do not get the cell. For a check cell, the question.
    solved: str = ""
    attachments: dict[str, Any] = field(default_factory=dict)


@dataclass
class SourceTest:
    """Test cells that earn `points` together."""

    name: str
    points: float
    cells: list[TestCell]
    title: str = ""
    setup: list[str] = field(default_factory=list)  # Public cells that precede a hidden test.


@dataclass
class TestedQuestion:
    """A question whose tests run after the first `position` cells."""

    __test__ = False

    name: str
    position: int
    public: list[SourceTest] = field(default_factory=list)
    hidden: list[SourceTest] = field(default_factory=list)


@dataclass
class ManualQuestion:
    """A question that a person marks. The cells with an index in `answer` hold the answer."""

    name: str
    points: float
    text: str
    answer: range
    model_answer: str = ""


@dataclass
class SourceNotebook:
    """Everything that an instructor's notebook defines."""

    tool: Literal["otter", "nbgrader"]
    cells: list[Cell] = field(default_factory=list)
    questions: list[TestedQuestion] = field(default_factory=list)
    manual_questions: list[ManualQuestion] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # That students get, relative to the notebook.
    hidden_files: list[str] = field(default_factory=list)  # That only hidden tests get.
    public_prologue: str = ""  # See QuestionScope.
    hidden_prologue: str = ""
    notes: list[str] = field(default_factory=list)  # What is not carried over.


def remove_regions(
    number: int, lines: list[str], begin: str, end: str, replacement: tuple[str, ...] = ()
) -> list[str]:
    """Return `lines` of the cell `number` with `replacement` for each region of markers.

    A marker is a line that contains `begin` or `end`, or a comment that is one in another case.
    """

    def is_marker(line: str, marker: str) -> bool:
        return marker in line or (
            "#" in line and " ".join(line.strip("# \t").upper().split()) == marker
        )

    kept: list[str] = []
    is_inside = False
    for line in lines:
        if is_marker(line, begin):
            if is_inside:
                raise MarkupError(number, f"a second {begin} comes before {end}. Remove one")
            indent = line[: len(line) - len(line.lstrip())]
            kept += [] if "NO PROMPT" in line.upper() else [indent + text for text in replacement]
            is_inside = True
        elif is_marker(line, end):
            if not is_inside:
                raise MarkupError(number, f"{end} has no {begin} above it. Add one")
            is_inside = False
        elif not is_inside:
            kept.append(line)
    if is_inside:
        raise MarkupError(number, f"{begin} has no {end} below it. Add one")
    return kept


def join_lines(lines: list[str]) -> str:
    """Return `lines` as the text of a cell, without blank lines at either end."""
    return "\n".join(lines).strip("\n").rstrip()
