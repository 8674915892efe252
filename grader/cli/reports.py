"""The commands that write reports and mark answers."""

from pathlib import Path

import click

from grader.cli.options import SUMMARY_LIMIT, course_option, grades_argument, submission_option
lazy from grader.classroom.gradebook.answer_collection import collect_answers
lazy from grader.classroom.reports.class_report import write_class_report
lazy from grader.marking.server import serve_marking
lazy from grader.model.course import Course
lazy from grader.student.report import write_report


@click.command()
@click.argument("names", metavar="[EXERCISE]...", nargs=-1)
@submission_option
@click.option(
    "--out",
    default="report.html",
    show_default=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Where to write the page.",
)
@course_option
def report(names: tuple[str, ...], submission: Path | None, out: Path, course: Course) -> None:
    """Write a web page with your results and pictures drawn by your code."""
    result = write_report(course, submission, names, out)
    click.echo(f"{result.score:g} of {result.max_score:g} points. Open {out.resolve().as_uri()}")


@click.command("class-report")
@grades_argument
@click.option(
    "--similarity", is_flag=True, help="Also list submissions with unusual code in common."
)
@click.option(
    "--locate-faults/--no-locate-faults",
    default=True,
    help="Search for a repair of each failure, and group students by it. On by default.",
)
@course_option
def class_report(directory: Path, similarity: bool, locate_faults: bool, course: Course) -> None:
    """Write web pages with the results of a class, for instructors only.

    DIR is the --out directory of `grader grade`. The pages go to DIR/report.
    """
    summary = write_class_report(
        directory, course, similarity=similarity, locate_faults=locate_faults
    )
    click.echo(summary.render_text())


@click.command()
@grades_argument
@course_option
def answers(directory: Path, course: Course) -> None:
    """Collect written answers for marking, and count the marks.

    DIR is the --out directory of `grader grade`. The sheet is DIR/marks.csv. Run this again after
    marking or regrading: it keeps every mark.
    """
    click.echo(collect_answers(directory, course).render_text(SUMMARY_LIMIT))


@click.command()
@grades_argument
@click.option(
    "--port",
    default=0,
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port on 127.0.0.1. Default: 0, which picks a free one.",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@course_option
def mark(directory: Path, port: int, no_browser: bool, course: Course) -> None:
    """Mark answers and review submissions in the browser.

    DIR is the --out directory of `grader grade`. Every action is saved at once, and reaches
    grades.csv, feedback and exports. Stop the server with Ctrl+C.
    """
    serve_marking(directory, course, port, open_browser=not no_browser)


FOR_STUDENTS: list[click.Command] = [report]
FOR_INSTRUCTORS: list[click.Command] = [mark, answers, class_report]
