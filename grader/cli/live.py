"""The commands around a student's work: watch, debug, hint, reset and pack."""

from pathlib import Path

import click

from grader.cli.options import assignment_option, course_option, submission_option, supports_colour
lazy from grader.model.course import Course
lazy from grader.student.debug import debug_failure
lazy from grader.student.hints import reveal_hint
lazy from grader.student.packing import pack_submission, reset_exercise
lazy from grader.student.watch import watch_course


@click.command()
@click.argument("names", metavar="[EXERCISE | FUNCTION]...", nargs=-1)
@course_option
def watch(names: tuple[str, ...], course: Course) -> None:
    """Grade your work again whenever you save it."""
    watch_course(course, names, colour=supports_colour())


@click.command()
@click.argument("name", metavar="[FUNCTION]", required=False)
@click.option(
    "--script",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write the case as a program for your editor's debugger instead.",
)
@submission_option
@course_option
def debug(name: str | None, script: Path | None, submission: Path | None, course: Course) -> None:
    """Rerun the first failing public case in the debugger, pdb.

    The code runs as it does under `python`, with no sandbox and no limits.
    """
    debug_failure(course, submission, name, script)


@click.command()
@click.argument("name", metavar="[FUNCTION]", required=False)
@course_option
def hint(name: str | None, course: Course) -> None:
    """Show one more hint for a function. Default: the next thing to fix."""
    click.echo(reveal_hint(course, name))


@click.command()
@click.argument("exercise")
@course_option
def reset(exercise: str, course: Course) -> None:
    """Start an exercise again. A backup of your version is kept."""
    click.echo(reset_exercise(course, exercise))


@click.command()
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="ZIP",
    help="The file to write. Default: submission.zip in the course directory.",
)
@assignment_option
@course_option
def pack(out: Path | None, assignment: str | None, course: Course) -> None:
    """Create the zip file to submit, list its contents, and grade it."""
    target = out or course.root / "submission.zip"
    click.echo(pack_submission(course, target, assignment, colour=supports_colour()), nl=False)


COMMANDS: list[click.Command] = [watch, debug, hint, reset, pack]
