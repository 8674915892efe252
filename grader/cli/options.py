"""Options and output that several commands share."""

import os
import sys
from pathlib import Path

import click

lazy from grader.model.course import Course

SUMMARY_LIMIT = 15  # Entries under each heading.


def _find_course(_context: click.Context, _option: click.Parameter, path: Path | None) -> Course:
    return Course.find(path)


course_option = click.option(
    "--course",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    callback=_find_course,
    metavar="DIR",
    help="The course directory. Default: the current directory or a parent of it.",
)

assignment_option = click.option(
    "--assignment", metavar="NAME", help="One of the [assignments] in course.toml."
)

jobs_option = click.option(
    "--jobs", type=click.IntRange(min=1), metavar="N", help="Processes to use. Default: all cores."
)

submission_option = click.option(
    "--submission",
    type=click.Path(exists=True, path_type=Path),
    metavar="PATH",
    help="A directory, file, notebook or zip to grade. Default: exercises/.",
)

grades_argument = click.argument(
    "directory", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)


def supports_colour() -> bool:
    """Return whether standard output is a UTF-8 terminal on which colour is not disabled."""
    is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return sys.stdout.isatty() and is_unicode and not is_plain
