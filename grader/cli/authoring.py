"""The commands for a course's author."""

import sys
from pathlib import Path
lazy import textwrap

import click

from grader.cli.options import assignment_option, course_option, jobs_option
lazy from grader.authoring import distribution
lazy from grader.authoring.build import build as build_course
lazy from grader.authoring.release import is_release_directory, write_release
lazy from grader.authoring.scaffold import add_exercise
lazy from grader.authoring.verify import verify as verify_course
lazy from grader.importers.dispatch import import_source
lazy from grader.integrations.workflows import build_student_workflows
lazy from grader.model.course import Course
lazy from grader.util.text import escape_control_characters, format_count

exercises_argument = click.argument("exercises", metavar="[EXERCISE]...", nargs=-1)


@click.command()
@click.argument("exercise")
@click.option(
    "--course",
    "directory",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The course directory, created if missing. Default: the current course or directory.",
)
def new(exercise: str, directory: Path | None) -> None:
    """Add an exercise, starting a new course if there is none."""
    course, files = add_exercise(exercise, directory)
    click.echo(f"Wrote, in {course.root}:")
    click.echo("\n".join(f"  {name}" for name in files))
    click.echo("Edit the solution and its checks, then run `grader build` and `grader verify`.")


@click.command("import")
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--course",
    "directory",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    metavar="DIR",
    help="The course directory, created if missing.",
)
@click.option(
    "--exercise",
    "modules",
    multiple=True,
    metavar="MODULE",
    help="A module that students write. Repeatable. Default: those that the tests import.",
)
@jobs_option
def import_(source: Path, directory: Path, modules: tuple[str, ...], jobs: int | None) -> None:
    """Add solved modules with their tests, or source notebooks, to a course, and build it."""
    click.echo(escape_control_characters(import_source(source, directory, modules, jobs)))


@click.command()
@exercises_argument
@jobs_option
@course_option
def build(exercises: tuple[str, ...], jobs: int | None, course: Course) -> None:
    """Write stubs and record cases, from the solutions and checks."""
    for built in build_course(course, exercises, jobs):
        click.echo(
            f"{built.exercise}: {format_count(built.check_count, 'check')} "
            f"({built.recorded_count} recorded now), "
            f"{format_count(built.case_count, 'case')}, "
            f"{format_count(built.mistake_count, 'known mistake')}"
        )
        if built.left_out:
            names = escape_control_characters(", ".join(built.left_out))
            click.echo(f"  Not graded, as skipped or expected to fail: {names}")
        for note in built.notes:
            click.echo(f"  {escape_control_characters(note)}")
        if not built.stub_written:
            suffix = course.get_stub_path(built.exercise).suffix
            click.echo(
                f"  Kept exercises/{built.exercise}{suffix}, because it was edited. "
                "Move it away and build again for a fresh stub."
            )


@click.command()
@exercises_argument
@click.option(
    "--seeds",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Also try the styles and known mistakes on N sets of newly generated cases.",
)
@jobs_option
@course_option
def verify(exercises: tuple[str, ...], seeds: int, jobs: int | None, course: Course) -> None:
    """Test the course itself: correct solutions pass, and incorrect ones fail."""
    _print_verification(course, exercises, jobs, seeds)


@click.command()
@click.argument("target", metavar="DIR_OR_ZIP", type=click.Path(path_type=Path))
@assignment_option
@click.option(
    "--allow-surviving-mutants",
    "allow_survivors",
    is_flag=True,
    help="Release even if the checks accept some wrong solutions. Mutants are then not run.",
)
@jobs_option
@course_option
def release(
    target: Path, assignment: str | None, allow_survivors: bool, jobs: int | None, course: Course
) -> None:
    """Verify the course, then write what students get to a new directory or zip.

    With --assignment, the directory may already have the release of another assignment.
    """
    exercises = tuple(course.select_assignment(assignment)) if assignment else ()
    if not (assignment and is_release_directory(target)):
        distribution.validate_output(course, target)
    # Before verification, which fails if a check needs one of these files.
    files = distribution.collect_student_files(course)
    if excluded := distribution.describe_excluded_files(course, files):
        click.echo(excluded)
    _print_verification(course, exercises, jobs, 0, allow_survivors=allow_survivors)
    write_release(course, target, build_student_workflows(assignment), assignment)
    click.echo(f"Wrote {target}. Its README.md tells students how to start.")


def _print_verification(
    course: Course,
    exercises: tuple[str, ...],
    jobs: int | None,
    seeds: int,
    *,
    allow_survivors: bool = False,
) -> None:
    faults = 0
    for verdict in verify_course(course, exercises, jobs, seeds, allow_survivors=allow_survivors):
        faults += len(verdict.problems)
        counts = (
            f"{format_count(verdict.style_count, 'style')}, "
            f"{format_count(verdict.mistake_count, 'known mistake')}, "
            f"{format_count(verdict.mutant_count, 'mutant')} "
            f"({verdict.equivalent_count} marked equivalent)"
        )
        state = (
            format_count(len(verdict.problems), "fault") if verdict.problems else f"ok: {counts}"
        )
        click.echo(f"{verdict.exercise}: {state}")
        for note in verdict.notes:
            click.echo(f"  Note: {escape_control_characters(note)}")
        for fault in verdict.problems:
            click.echo(
                f"  - {textwrap.indent(escape_control_characters(fault), '    ').lstrip()}\n"
            )
    outcome = (
        "No faults were found. Mutants were not run." if allow_survivors else "The course is sound."
    )
    click.echo(f"Found {format_count(faults, 'fault')}." if faults else outcome)
    if faults:
        sys.exit(1)


COMMANDS: list[click.Command] = [new, import_, build, verify, release]
