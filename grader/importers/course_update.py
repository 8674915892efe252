"""Adding imported files to a course, which changes only if the result can be built."""

import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from grader.authoring.build import BuildResult, build
from grader.authoring.scaffold import render_course_files
from grader.errors import GraderError
from grader.model.course import Course
from grader.util.files import read_text, write_atomically

_SETTINGS_FILE = "exercises/course.toml"


@dataclass
class ImportPlan:
    """What an import adds to a course."""

    exercises: list[str]
    files: dict[str, bytes] = field(default_factory=dict)  # By path in the course.
    support: list[str] = field(default_factory=list)  # Paths in exercises/.
    test_settings: dict[str, Any] = field(default_factory=dict)  # Merged into `[tests]`.
    notes: list[str] = field(default_factory=list)  # What was not carried over, and why.


def apply_plan(plan: ImportPlan, root: Path, jobs: int | None) -> list[BuildResult]:
    """Build `plan` in a copy of the course at `root`, then write the changes to `root`."""
    with tempfile.TemporaryDirectory(prefix="grader-") as directory:
        staging = Path(directory).resolve()
        for name in ("exercises", "solutions"):
            if (root / name).is_dir():
                shutil.copytree(
                    root / name, staging / name, ignore=shutil.ignore_patterns("__pycache__")
                )
        try:
            _add_files(plan, staging, root)
            course = Course(staging)
            course.checks_dir.mkdir(exist_ok=True)
            # Every recording depends on the support files.
            results = list(build(course, None if plan.support else plan.exercises, jobs))
        except GraderError as error:
            message = str(error).replace(f"{staging}/", "").removesuffix(".")
            raise GraderError(f"{message}.\nNothing was imported.") from error
        _copy_changes(staging, root)
    return [result for result in results if result.exercise in plan.exercises]


def _add_files(plan: ImportPlan, staging: Path, root: Path) -> None:
    existing = Course(staging)
    for name in plan.exercises:
        paths = (existing.get_solution_path(name), existing.get_stub_path(name))
        if name in existing.exercises or any(map(Path.exists, paths)):
            raise GraderError(
                f"The course already has a module {name}. Remove it, or use another course"
            )
    for name, content in plan.files.items():
        if (staging / name).exists() and (staging / name).read_bytes() != content:
            raise GraderError(f"The course already has a different {name}. Rename one of the two")
    for name, content in (render_course_files(root) | plan.files).items():
        write_atomically(staging / name, content)
    path = staging / _SETTINGS_FILE
    document = tomlkit.parse(read_text(path)) if path.exists() else tomlkit.document()
    additions = {"order": [*existing.exercises, *plan.exercises], "support": plan.support}
    _merge_table(document, additions | {"tests": plan.test_settings})
    write_atomically(path, tomlkit.dumps(document))


def _merge_table(table: Any, additions: dict[str, Any]) -> None:
    for key, value in additions.items():
        if isinstance(value, dict) and any(map(len, value.values())) | (
            key == "files" and bool(value)
        ):
            _merge_table(table.setdefault(key, tomlkit.table()), value)
        elif isinstance(value, list) and value:
            table.setdefault(key, tomlkit.array()).extend([v for v in value if v not in table[key]])
        elif isinstance(value, tuple):  # Written even if it is empty.
            table[key] = list(value)


def _copy_changes(staging: Path, root: Path) -> None:
    """Copy the new and changed files. If one cannot be written, restore the others."""
    previous: dict[Path, bytes | None] = {}
    paths = [
        path
        for path in sorted(staging.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    ]
    try:
        for path in paths:
            target, content = root / path.relative_to(staging), path.read_bytes()
            if (old := target.read_bytes() if target.exists() else None) != content:
                write_atomically(target, content)
                previous[target] = old
        Course(root).checks_dir.mkdir(exist_ok=True)
    except BaseException:
        for target, old in previous.items():
            if old is None:
                target.unlink()
            else:
                write_atomically(target, old)
        raise
