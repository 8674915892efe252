"""The commands that every student uses: init and run."""

import sys
from pathlib import Path
lazy import json

import click
lazy import msgspec

from grader.cli.hosts import junit_option
from grader.cli.options import assignment_option, course_option, submission_option, supports_colour
lazy from grader.authoring.assignment_files import restore_missing_stubs
lazy from grader.authoring.release import write_builtin_course
lazy from grader.grading.api import grade_work
lazy from grader.integrations import publish_run
lazy from grader.model.course import Course
lazy from grader.reporting.terminal import render_details, render_scores
lazy from grader.student.guide import build_guide


@click.command()
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init(directory: Path) -> None:
    """Copy the built-in course's exercises into a new directory."""
    write_builtin_course(directory)
    click.echo(f"The course is in {directory}. Go there and type `grader run`.")


@click.command()
@click.argument("names", metavar="[EXERCISE | FUNCTION]...", nargs=-1)
@submission_option
@click.option("--all", "show_all", is_flag=True, help="Show every failure, not just the next.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON, and nothing else.")
@click.option(
    "--fail-under",
    type=click.FloatRange(0, 100),
    metavar="PERCENT",
    help="Exit with status 1 if the score is below this.",
)
@assignment_option
@click.option(
    "--locate-faults/--no-locate-faults",
    default=True,
    help="Search for the lines that cause a failure. On by default.",
)
@junit_option
@course_option
def run(
    names: tuple[str, ...],
    submission: Path | None,
    show_all: bool,
    as_json: bool,
    fail_under: float | None,
    assignment: str | None,
    locate_faults: bool,
    junit: Path | None,
    course: Course,
) -> None:
    """Grade your work on the public cases, and show the next thing to fix."""
    if assignment and names:
        raise click.UsageError("Pass either --assignment or the names to grade.")
    if submission is None:
        restore_missing_stubs(course)
    selection = course.select_assignment(assignment) if assignment else names
    colour = supports_colour()
    with grade_work(submission, course, selection) as graded:
        if not as_json:
            click.echo(render_scores(graded.result, colour=colour), nl=False)
        if locate_faults and (first := graded.result.find_next_to_fix()):
            functions = None if as_json or show_all or junit else [first.function]
            graded.judge.locate_faults(graded.worker, graded.result, functions)
    result = graded.result.redact()
    if as_json:
        click.echo(json.dumps(msgspec.to_builtins(result)))
    else:
        guide = build_guide(course, submission, graded.worker.submission, result)
        click.echo(render_details(result, show_all=show_all, colour=colour, guide=guide), nl=False)
    publish_run(result, submission or course.exercises_dir, junit)
    if fail_under is not None and not result.percent + 1e-9 >= fail_under:
        sys.exit(1)


COMMANDS: list[click.Command] = [init, run]
