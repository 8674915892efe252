"""The instructor's commands for a whole class."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from grader.cli.hosts import junit_option
from grader.cli.options import (
    SUMMARY_LIMIT,
    assignment_option,
    course_option,
    grades_argument,
    jobs_option,
)
lazy from grader.classroom.batch.runner import BatchRequest, grade_class
lazy from grader.classroom.gradebook.export import export_grades
lazy from grader.classroom.gradebook.feedback_zip import write_feedback_zip
lazy from grader.classroom.gradebook.term_sheet import write_term_sheet
lazy from grader.integrations import publish_class
lazy from grader.model.course import Course

_SHEET = click.Path(exists=True, dir_okay=False, path_type=Path)
_DIRECTORIES = click.argument(
    "directories",
    metavar="DIR...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
)


def _make_out_option[F: Callable[..., None]](help_text: str) -> Callable[[F], F]:
    path_type = click.Path(dir_okay=False, path_type=Path)
    return click.option("--out", required=True, type=path_type, metavar="FILE", help=help_text)


@click.command()
@click.argument("submissions", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where grades are kept. Use the same one again to resume or regrade.",
)
@assignment_option
@click.option("--only", multiple=True, metavar="EXERCISE", help="Grade this exercise. Repeatable.")
@click.option(
    "--student", "students", multiple=True, metavar="WHO", help="Grade this student. Repeatable."
)
@click.option(
    "--roster",
    type=_SHEET,
    metavar="SHEET",
    help="CSV or .xlsx. Adds teams, and students with no submission.",
)
@click.option("--fresh", is_flag=True, help="Also grade again what has not changed.")
@click.option(
    "--locate-faults", is_flag=True, help="Add the lines that cause each failure to the feedback."
)
@click.option(
    "--disposable-machine",
    is_flag=True,
    help="Continue if student code cannot be confined. It could then read the answers.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Grade on this Dask cluster.")
@jobs_option
@junit_option
@course_option
def grade(junit: Path | None, **options: Any) -> None:
    """Grade a class on private cases and hidden checks.

    SUBMISSIONS contains a directory or file for each student, or is the download from Canvas,
    Moodle, Blackboard, Brightspace or Gradescope.
    """
    batch = grade_class(BatchRequest(**options))
    publish_class(batch.gradebook.iter_results(), junit)
    click.echo(batch.summary.render_text(SUMMARY_LIMIT, batch.gradebook.store.summary_path))
    batch.raise_on_errors()


@click.command()
@_DIRECTORIES
@click.argument("sheet", type=_SHEET)
@_make_out_option("Where to write the sheet to upload.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="TITLE",
    help="The column to fill, once for each DIR. Default: the assignment's `column` or name.",
)
@click.option(
    "--scale/--no-scale", default=None, help="Convert scores to the column's points, or do not."
)
@course_option
def export(
    directories: tuple[Path, ...],
    sheet: Path,
    out: Path,
    columns: tuple[str, ...],
    scale: bool | None,
    course: Course,
) -> None:
    """Fill in your LMS's grade sheet.

    Each DIR is an --out directory of `grader grade`. SHEET is the gradebook or grading worksheet
    as downloaded from Canvas, Moodle, Blackboard or Brightspace.
    """
    click.echo(export_grades(directories, course, sheet, out, columns, scale).render_text())


@click.command()
@_DIRECTORIES
@_make_out_option("The .csv or .xlsx file to write.")
@course_option
def gradebook(directories: tuple[Path, ...], out: Path, course: Course) -> None:
    """Join assignments into one row per student, with a total.

    Each DIR is an --out directory of `grader grade`. In course.toml, an assignment may have a
    `weight`, and the table [gradebook] may set `drop_lowest` and `slip_days`.
    """
    click.echo(write_term_sheet(directories, course, out).render_text())


@click.command()
@grades_argument
@_make_out_option("The .zip file to write.")
@course_option
def feedback(directory: Path, out: Path, course: Course) -> None:
    """Zip the students' feedback pages for a bulk upload to Moodle or Canvas.

    DIR is the --out directory of `grader grade`, which also has each page in DIR/feedback.
    """
    click.echo(write_feedback_zip(directory, course, out).render_text())


COMMANDS: list[click.Command] = [grade, export, gradebook, feedback]
