"""The command line. Commands use lazy imports, so that start-up is fast."""

import io
import sys
import traceback

import click

from grader.cli import authoring, classroom, hosts, live, reports, student
from grader.errors import GraderError
lazy from grader.util.text import escape_control_characters

_SECTIONS = {
    "For students": student.COMMANDS + live.COMMANDS + reports.FOR_STUDENTS,
    "For authors": authoring.COMMANDS,
    "For grading a class": classroom.COMMANDS + reports.FOR_INSTRUCTORS + hosts.COMMANDS,
}


class _SectionedGroup(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            rows = [(c.name or "", c.get_short_help_str(100)) for c in section if not c.hidden]
            with formatter.section(title):
                formatter.write_dl(rows)


@click.group(
    cls=_SectionedGroup,
    commands=[c for section in _SECTIONS.values() for c in section],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="grader-framework")
def commands() -> None:
    """Auto-graded Python exercises. Students start with `grader run`."""


def main() -> None:
    """Run the command line and exit. Errors exit with status 2, and an interrupt with 130."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        sys.exit(commands(prog_name="grader", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except click.Abort:
        sys.exit(130)
    except (GraderError, OSError) as error:
        click.echo(f"Error: {escape_control_characters(str(error))}", err=True)
        sys.exit(2)
    except Exception:
        traceback.print_exc()
        sys.exit(2)  # Python's own status, 1, means a low score.
