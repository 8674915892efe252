"""Choosing the importer for a source, and describing the outcome."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from grader.authoring.build import BuildResult
from grader.authoring.notebook_recorder import FailingTestsError
from grader.errors import GraderError
from grader.importers.course_update import ImportPlan, apply_plan
from grader.importers.notebooks import find_source_notebooks, plan_notebook_import
from grader.importers.programs import is_program_directory, plan_program_import
from grader.importers.suites import plan_directory_import, plan_doctest_import
from grader.model.course import Course
from grader.util.text import format_count


def import_source(source: Path, root: Path, names: Sequence[str], jobs: int | None) -> str:
    """Add the exercises `names` in `source` to the course at `root`, and return a summary."""
    source, course = source.resolve(), Course(root)
    if course.root.is_relative_to(source):
        raise GraderError(
            f"--course {root} is inside {source}, which is never changed. Choose another directory."
        )
    plan = _make_plan(source, names, course)
    results = sorted(
        _apply_without_failing_tests(plan, course.root, jobs), key=lambda result: result.exercise
    )
    lines, course = [f"Imported into {root}:"], Course(root)
    for result in results:
        stub = course.get_stub_path(result.exercise).relative_to(course.root)
        lines.append(
            f"  {result.exercise}: {format_count(result.check_count, 'check')}, stub {stub}"
        )
        lines += [
            f"    Not graded, as skipped or expected to fail: {', '.join(result.left_out)}"
        ] * bool(result.left_out)
        lines += [f"    {note}" for note in result.notes]
    lines += [f"  Support files, which students get: {', '.join(plan.support)}"] * bool(
        plan.support
    )
    lines += [f"  {note}" for note in plan.notes]
    if "notebooks" in plan.test_settings:
        return "\n".join([*lines, "Edit the notebooks in solutions/, then run `grader build`."])
    lines += [
        "Read the stubs: they keep the solution's docstrings, imports and public constants.",
        "The course can be graded now.",
        "`grader verify` will show which wrong solutions the tests let through.",
    ]
    return "\n".join(lines)


def _apply_without_failing_tests(
    plan: ImportPlan, root: Path, jobs: int | None
) -> list[BuildResult]:
    """Apply `plan`. The tests that the solution in a notebook fails are listed and skipped."""
    while True:
        try:
            return apply_plan(plan, root, jobs)
        except GraderError as error:
            cause = error.__cause__
            if not isinstance(cause, FailingTestsError):
                raise
            if cause.is_total or cause.exercise not in plan.exercises:
                raise
            for name, reason in cause.reasons.items():
                plan.test_settings.setdefault("skipped", []).append(f"{cause.exercise}::{name}")
                plan.notes.append(
                    f"NOT GRADED: the solution fails {name} of {cause.exercise}. Fix it, then "
                    f"remove it from `skipped` in course.toml.\n{textwrap.indent(reason, '  ')}"
                )


def _make_plan(source: Path, names: Sequence[str], course: Course) -> ImportPlan:
    if notebooks := find_source_notebooks(source):
        return plan_notebook_import(source, notebooks, names, course)
    if source.is_dir() and is_program_directory(source):
        return plan_program_import(source, names)
    if source.is_dir():
        return plan_directory_import(source, names, course)
    if source.suffix == ".py":
        return plan_doctest_import(source, names)
    raise GraderError(
        f"{source} cannot be imported. Pass a directory, a notebook, or a .py file with doctests."
    )
