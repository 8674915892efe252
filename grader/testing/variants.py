"""Known mistakes and alternative correct styles: code that is appended to the reference."""

import ast
import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from grader.analysis.interface import parse_source
from grader.analysis.programs import find_checked_names
from grader.errors import GraderError
from grader.model.course import Course
from grader.model.submission import Program, SourceCell, Submission
from grader.util.files import read_text


@dataclass
class Variant:
    """The file at `path`, which redefines part of the reference of `exercise`."""

    path: Path
    exercise: str
    is_program: bool = False  # Then the file replaces the reference.

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def label(self) -> str:
        return "/".join(self.path.parts[-4:])

    @property
    def hint(self) -> str:
        hint = ast.get_docstring(parse_source(read_text(self.path), self.path))
        if not hint:
            raise GraderError(f"{self.label} needs a docstring: it is the hint that students get.")
        return " ".join(hint.split())

    def apply_to(self, solutions: Submission) -> Submission:
        """Return `solutions` with this variant appended to its exercise."""
        file = solutions.exercises[self.exercise]
        if self.is_program:
            return replace_source(solutions, file, read_text(self.path))
        source = solutions.programs[file].cells[0].text
        cell = SourceCell(self.label, read_text(self.path))
        return replace_source(solutions, file, source, cell)


def find_variants(
    course: Course, kind: Literal["mistakes", "styles"], exercise: str
) -> list[Variant]:
    """Return the variants of `exercise` in the directory `kind` of the solutions of `course`."""
    paths = sorted((course.solutions_dir / kind / exercise).glob("*.py"))
    is_program = bool(paths) and find_checked_names(course, exercise) is not None
    return [Variant(path, exercise, is_program) for path in paths]


def replace_source(solutions: Submission, file: str, source: str, *cells: SourceCell) -> Submission:
    """Return a copy of `solutions` in which `file` is `source`, followed by `cells`."""
    program = Program([SourceCell(file, source), *cells])
    return copy.replace(solutions, programs={**solutions.programs, file: program})
