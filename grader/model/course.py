"""The course model: where a course keeps its files, and what `course.toml` sets."""

import re
import tomllib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Annotated, Any
lazy from difflib import get_close_matches

import msgspec
import msgspec.inspect
from msgspec import Meta, Struct

from grader.errors import GraderError
from grader.model.assignments import (
    DUE_EXAMPLE,
    AssignmentName,
    AssignmentSettings,
    GradebookSettings,
    LateSettings,
    merge_late_settings,
)
from grader.model.late_policy import LatePolicy
from grader.model.suite_settings import SuiteSettings
from grader.util.files import read_text, require_format

FORMAT = 1


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[limits]` table of `course.toml`."""

    seconds: Annotated[float, Meta(gt=0, le=3600)] = 1.0  # CPU per call; more for slow references.
    load_timeout_seconds: Annotated[float, Meta(gt=0, le=3600)] = 30.0  # Per top-level statement.
    memory_mb: Annotated[int, Meta(ge=16, le=2**20)] = 1024
    scratch_mb: Annotated[int, Meta(ge=1, le=2**20)] = 16


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """The contents of `course.toml`."""

    format: int = FORMAT
    title: str = "Exercises"
    order: tuple[str, ...] = ()
    preload: tuple[str, ...] = ()  # Slow imports to make once instead of once per student.
    support: tuple[str, ...] = ()  # Paths in exercises/ that are placed beside the student's code.
    follow_through: bool = False  # Whether `grade` retries checks with the reference's helpers.
    tests: SuiteSettings = SuiteSettings()
    limits: Limits = Limits()
    late: LateSettings | None = None
    assignments: dict[AssignmentName, AssignmentSettings] = {}
    gradebook: GradebookSettings = GradebookSettings()

    def __post_init__(self) -> None:
        if self.late and not self.late.due and not self.assignments:
            raise ValueError(f"[late] needs `due` unless there are [assignments]. {DUE_EXAMPLE}")


class Course:
    """The directory `root`, which contains `exercises/` and, for the instructor, `solutions/`."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.exercises_dir = self.root / "exercises"
        self.checks_dir = self.exercises_dir / "checks"
        self.cases_dir = self.exercises_dir / "cases"
        self.data_dir = self.exercises_dir / "data"
        self.solutions_dir = self.root / "solutions"
        self.hidden_checks_dir = self.solutions_dir / "checks"
        self.private_dir = self.solutions_dir / "private"
        self._check_files: dict[Path, dict[Path, str]] = {}

    @classmethod
    def find(cls, start: Path | None = None) -> Course:
        """Return the course that contains the directory `start` (default: the current one)."""
        directory = (start or Path.cwd()).resolve()
        for root in (directory, *directory.parents):
            if any((root / "exercises" / name).exists() for name in ("checks", "course.toml")):
                return cls(root)
        raise GraderError(
            f"No course in or above {directory}: a course has an exercises/checks directory. "
            "Pass --course DIR, or start with `grader init DIR`."
        )

    @cached_property
    def settings(self) -> Settings:
        """The contents of `course.toml`, or the defaults."""
        path = self.exercises_dir / "course.toml"
        return read_toml(path, Settings) if path.exists() else Settings()

    @cached_property
    def exercises(self) -> list[str]:
        """Exercise names in teaching order: those in `order`, then the rest by name."""
        found = set(self._find_check_files(self.checks_dir).values())
        listed = [*self.settings.tests.doctests, *self.settings.tests.files]
        listed += self.settings.tests.notebooks
        found |= {
            n
            for n in listed
            if self.get_solution_path(n).exists() or self.get_cases_path(n).exists()
        }
        # A student has only the releases of some assignments.
        is_partial = self.settings.assignments and not self.solutions_dir.exists()
        order = [name for name in self.settings.order if name in found or not is_partial]
        for name in order:
            if name not in found:
                raise GraderError(
                    f"course.toml orders {name!r}, but exercises/checks/test_{name}.py is missing."
                )
        return list(dict.fromkeys([*order, *sorted(found)]))

    @cached_property
    def support_paths(self) -> list[Path]:
        """The files and directories that the course provides to student code, `data/` included."""
        paths = [self.exercises_dir / name for name in self.settings.support]
        for name, path in zip(self.settings.support, paths, strict=True):
            parts = PurePosixPath(name).parts
            if not (parts and path.exists()) or {"/", "..", "checks", "cases"} & {*parts}:
                raise GraderError(
                    f"course.toml lists {name!r} under `support`. It must be the path of a file or "
                    "directory in exercises/, outside checks/ and cases/."
                )
        return list(dict.fromkeys([*filter(Path.is_dir, [self.data_dir]), *paths]))

    def select_exercises(self, names: Sequence[str] | None) -> list[str]:
        """Return the exercises `names` (default: all) in teaching order."""
        for name in names or ():
            if name not in self.exercises:
                raise make_unknown_name_error(name, "exercise", self.exercises)
        return [name for name in self.exercises if not names or name in names]

    def get_assignment(self, name: str) -> AssignmentSettings:
        """Return the settings of the assignment `name`. Raises GraderError if there is none."""
        if not self.settings.assignments:
            raise GraderError(f"There is no assignment {name!r}: course.toml has no [assignments].")
        if name not in self.settings.assignments:
            raise make_unknown_name_error(name, "assignment", list(self.settings.assignments))
        return self.settings.assignments[name]

    def select_assignment(self, name: str | None, only: Sequence[str] = ()) -> list[str]:
        """Return the exercises of the assignment `name`, or of the course if it is None.

        If `only` is not empty, return just those, which must belong to the assignment.
        """
        if name is None:
            return self.select_exercises(only)
        listed = self.get_assignment(name).exercises
        if missing := [exercise for exercise in listed if exercise not in self.exercises]:
            raise GraderError(
                f"Assignment {name} lists {missing[0]!r}, but its checks, test_{missing[0]}.py, "
                "are missing. Correct course.toml, or add the release of that assignment."
            )
        if outside := [exercise for exercise in only if exercise not in listed]:
            raise GraderError(f"{outside[0]} is not in {name}, which has {', '.join(listed)}.")
        return self.select_exercises(only or listed)

    def infer_assignment(self, only: Sequence[str]) -> str | None:
        """Return the assignment of the exercises `only` (default: all), or None if they have none.

        Raises GraderError if that is ambiguous, because each assignment has its own deadline.
        """
        assignments, selected = self.settings.assignments, set(self.select_exercises(only))
        names = [name for name, table in assignments.items() if selected & {*table.exercises}]
        exact = [name for name in names if not only or selected == {*assignments[name].exercises}]
        if names and len(exact) != 1:
            raise GraderError(f"Pass --assignment, with one of: {', '.join(names)}.")
        return exact[0] if names else None

    def get_late_policy(self, assignment: str | None = None) -> LatePolicy | None:
        """Return the late policy of `assignment` or of the course, or None without a deadline."""
        overrides = self.get_assignment(assignment) if assignment else None
        return merge_late_settings(self.settings.late, overrides)

    @property
    def has_solutions(self) -> bool:
        """Whether this is the instructor's copy of the course."""
        return any(self.get_solution_path(name).exists() for name in self.exercises)

    def is_notebook(self, exercise: str) -> bool:
        """Return whether the solution and the tests of `exercise` are in one notebook."""
        return exercise in self.settings.tests.notebooks

    def get_notebook_tests_dir(self, exercise: str, *, hidden: bool) -> Path:
        """Return the directory of the files that only the tests in the notebook `exercise` use."""
        return (self.hidden_checks_dir if hidden else self.checks_dir) / f"suite-{exercise}"

    def get_stub_path(self, exercise: str) -> Path:
        """Return the path of the module that students edit for `exercise`."""
        if self.is_notebook(exercise):
            return self.exercises_dir / f"{exercise}.ipynb"
        package = self.exercises_dir / exercise / "__init__.py"
        is_package = package.exists() or self.get_solution_path(exercise).name == package.name
        return package if is_package else self.exercises_dir / f"{exercise}.py"

    def get_solution_path(self, exercise: str) -> Path:
        """Return the path of the reference module of `exercise`."""
        if self.is_notebook(exercise):
            return self.solutions_dir / f"{exercise}.ipynb"
        package = self.solutions_dir / exercise / "__init__.py"
        return package if package.exists() else self.solutions_dir / f"{exercise}.py"

    def list_solution_files(self, exercise: str) -> list[Path]:
        """Return the module of `exercise`, followed by its submodules if it is a package."""
        main = self.get_solution_path(exercise)
        others = sorted(main.parent.rglob("*.py")) if main.name == "__init__.py" else []
        return list(dict.fromkeys([main, *others]))

    def get_lesson_path(self, exercise: str) -> Path:
        """Return the path of the lesson of `exercise`, which may not exist."""
        return self.exercises_dir / "lessons" / f"{exercise}.md"

    def get_cases_path(self, exercise: str, *, private: bool = False) -> Path:
        """Return the path of the recorded cases of `exercise`: the public ones unless `private`."""
        return (self.private_dir if private else self.cases_dir) / f"{exercise}.cases"

    def list_check_files(self, exercise: str, *, hidden: bool) -> list[Path]:
        """Return the public test files of `exercise`, then the hidden ones if `hidden`."""
        public = self._filter_check_files(exercise, self.checks_dir)
        return public + self.list_hidden_files(exercise) if hidden else public

    def list_hidden_files(self, exercise: str) -> list[Path]:
        """Return the test files of `exercise` in solutions/checks/."""
        return self._filter_check_files(exercise, self.hidden_checks_dir)

    def find_exercise(self, path: Path) -> str | None:
        """Return the exercise that the test file `path` belongs to."""
        directories = (self.checks_dir, self.hidden_checks_dir)
        return next(filter(None, (self._find_check_files(d).get(path) for d in directories)), None)

    def _filter_check_files(self, exercise: str, directory: Path) -> list[Path]:
        return [
            path for path, name in self._find_check_files(directory).items() if name == exercise
        ]

    def _find_check_files(self, directory: Path) -> dict[Path, str]:
        if directory not in self._check_files:
            tests = self.settings.tests
            found = {p: p.stem.removesuffix("_test") for p in sorted(directory.glob("*_test.py"))}
            found |= {p: p.stem.removeprefix("test_") for p in sorted(directory.glob("test_*.py"))}
            for exercise, files in tests.files.items():
                for file in files:
                    if not (directory / file).resolve().is_relative_to(directory.resolve()):
                        raise GraderError(f"course.toml lists {file!r}, which is outside checks/.")
                    if (directory / file).is_file():
                        found[directory / file] = exercise
                    elif self.get_solution_path(exercise).exists() and not any(
                        (d / file).is_file() for d in (self.checks_dir, self.hidden_checks_dir)
                    ):
                        raise GraderError(f"course.toml lists {file!r}, which is not in checks/.")
            helpers = {directory / file for file in tests.helpers}
            self._check_files[directory] = {p: e for p, e in found.items() if p not in helpers}
        return self._check_files[directory]

    def read_hints(self, exercise: str) -> dict[str, list[str]]:
        """Return the hints of `exercise` by function, the least specific first."""
        path = self.exercises_dir / "hints" / f"{exercise}.toml"
        return read_toml(path, dict[str, list[str]]) if path.exists() else {}


def read_toml[T](path: Path, schema: type[T]) -> T:
    """Return the TOML file `path` as `schema`. Raises GraderError, naming the invalid key."""
    try:
        table = tomllib.loads(read_text(path))
        if isinstance(table.get("format"), int):
            require_format(path, table.pop("format"), FORMAT)
        return msgspec.convert(table, schema)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise GraderError(f"{path}: {error}{_advise_on_error(str(error), schema)}") from error


def _advise_on_error(message: str, schema: object) -> str:
    """Return a sentence to append to `message`, the error from converting a table to `schema`."""
    location = message.partition(" - at ")[2]
    if location.endswith(".due`"):
        return f". {DUE_EXAMPLE}"
    if location.startswith("`key` in `$.assignments"):
        return ". Name an assignment with letters, digits, '_', '.' and '-'."
    if "unknown field" not in message:
        return ""
    table: Any = msgspec.inspect.type_info(schema)
    for step in re.findall(r"(?<=\w|\$|\])\.\w+|\[.*?\]", location):
        if step.startswith("."):
            table = next(field.type for field in table.fields if field.encode_name == step[1:])
        else:
            table = getattr(table, "value_type", None) or table.item_type
        table = getattr(table, "types", [table])[0]  # An optional table is a union with None.
    advice = f". Valid keys: {', '.join(field.encode_name for field in table.fields)}."
    misplaced = (key for key in GradebookSettings.__struct_fields__ if f"`{key}`" in message)
    return advice + "".join(f" `{key}` belongs in [gradebook]." for key in misplaced)


def make_unknown_name_error(name: str, kind: str, known: Sequence[str]) -> GraderError:
    """Return the error for a `kind` of item called `name`, which is not among `known`."""
    matches = get_close_matches(name, known, 1)
    advice = f"Did you mean {matches[0]}?" if matches else f"Choose from: {', '.join(known)}."
    return GraderError(f"There is no {kind} called {name!r}. {advice}")


def get_builtin_course() -> Course:
    """Return the course that is distributed with the package, or the checkout's own."""
    package = Path(__file__).parent.parent
    packaged = package / "builtin"
    return Course(packaged if packaged.is_dir() else package.parent)
