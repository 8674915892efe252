"""What is stored about a notebook assignment: its cell layout, and the code of its tests."""

from typing import Literal

from msgspec import Struct


class CellPattern(Struct, frozen=True, omit_defaults=True):
    """What identifies one cell of the released notebook in a student's copy."""

    kind: Literal["prose", "given", "answer", "test", "check"]
    words: str  # Its text, normalised. For a check cell, the name of the question.
    names: tuple[str, ...] = ()  # The globals that an answer cell binds.


class QuestionLayout(Struct, frozen=True):
    """Where an automatically graded question is."""

    position: int  # The number of released cells that precede its tests.
    final_names: list[str]  # The names that its tests read, and that no later cell binds.


class NotebookLayout(Struct, frozen=True):
    """The cells of the released notebook, and its questions by name."""

    cells: list[CellPattern]
    questions: dict[str, QuestionLayout]


class TestCell(Struct, omit_defaults=True):
    """The code of one test cell. It fails if it raises, or if its output is not `output`."""

    __test__ = False

    source: str
    output: str | None = None  # None if the output is not compared.
    compares_prints: bool = False  # Whether `output` includes printed text, or only the value.
    needs_output: bool = False  # Whether recording takes `output` from the reference.
    snapshots: list[str] = []  # The reference's results for the AUTOTEST expressions in `source`.
    full_credit: float = 0  # If positive, a smaller number as the cell's value is partial credit.
    advice: str = ""  # The author's message for a failure.


class QuestionScope(Struct, omit_defaults=True):
    """Where the tests of `question` get the global names that they read."""

    question: str
    setup: list[str]  # Statements that the judge executes first, such as imports and helpers.
    student_names: list[str]  # Read from the student's notebook, even if they are built in.
    local_names: list[str]  # Never read from it.
    shared_names: list[str]  # Used by its functions, so assignments and `del` are forwarded.
    prologue: str = ""  # Executed before each of its cells, to seed random number generators.
