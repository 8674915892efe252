"""A submission as plain data, the same for modules and notebooks."""

from msgspec import Struct


class SourceCell(Struct, frozen=True):
    """Text that is parsed as a unit: a whole module, or one cell of a notebook."""

    location: str  # For messages: "gates.py" or "work.ipynb, cell 3".
    text: str
    number: int = 0  # Among the code and Markdown cells of a saved notebook, from 1.
    checked_question: str = ""  # If the cell only calls `check`, what it checks.


class Program(Struct, frozen=True):
    """The code of one file."""

    cells: list[SourceCell]
    notebook: bool = False
    prose: list[SourceCell] = []  # Markdown cells, which are never executed.


class Submission(Struct, frozen=True):
    """The files of one student, and which of them is graded for each exercise."""

    programs: dict[str, Program] = {}  # The graded files and the modules they import, by path.
    exercises: dict[str, str] = {}  # Exercise -> path of the graded file.
    missing: dict[str, str] = {}  # Exercise -> why no file is graded for it.
    files: dict[str, bytes] = {}  # By path. A program that is not here is written from its text.
    notes: list[str] = []
    attention: list[str] = []  # Reasons for the status `review`.
    read_error: str = ""  # Why none of the files could be read.
