"""Commands for CI services and grading hosts."""

from pathlib import Path

import click

from grader.cli.options import assignment_option, course_option
lazy from grader.integrations.bundle_writer import write_bundle
lazy from grader.integrations.classroom50 import run_job as run_classroom50_job
lazy from grader.integrations.gradescope import run_job as run_gradescope_job
lazy from grader.integrations.prairielearn import run_job as run_prairielearn_job
lazy from grader.integrations.workflows import write_workflow
lazy from grader.model.course import Course
lazy from grader.util.files import require_replaceable

_DIRECTORY = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


def _validate_junit(_ctx: click.Context, _param: click.Parameter, path: Path | None) -> Path | None:
    if path:  # If --junit is mistaken for a flag, `path` is the file to be graded.
        require_replaceable(path, b"<testsuites", "JUnit XML")
    return path


junit_option = click.option(
    "--junit",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_validate_junit,
    metavar="FILE",
    help="Also write the result as JUnit XML.",
)


@click.command()
@click.argument("service", type=click.Choice(["github", "gitlab"]))
@click.option(
    "--fail-under",
    type=click.FloatRange(0, 100),
    metavar="PERCENT",
    help="The score below which a student's job fails. Default: 100.",
)
@click.option("--force", is_flag=True, help="Replace a CI file that differs.")
@assignment_option
@course_option
def ci(
    service: str, fail_under: float | None, force: bool, assignment: str | None, course: Course
) -> None:
    """Write a GitHub Actions or GitLab CI file.

    Beside solutions/ it verifies the course and grades the class. Elsewhere it runs a student's
    public checks.
    """
    for path in write_workflow(course, service, fail_under, force, assignment):
        click.echo(f"Wrote {path}")
    if course.has_solutions:
        click.echo("Commit these, and give the repository a secret GRADER_SEED.")


@click.command()
@click.argument("host", type=click.Choice(["gradescope", "prairielearn", "classroom50"]))
@click.option("--only", multiple=True, metavar="EXERCISE", help="Grade only this. Repeatable.")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="Default: gradescope.zip, or a new directory named after the host.",
)
@assignment_option
@course_option
def bundle(
    host: str, only: tuple[str, ...], out: Path | None, assignment: str | None, course: Course
) -> None:
    """Create an autograder for a grading host."""
    click.echo(write_bundle(host, course, only, out, assignment))


@click.group(hidden=True)
def host() -> None:
    """Grade one submission with a bundle, as its host does."""


@host.command()
@click.option("--root", type=_DIRECTORY, default="/autograder", show_default=True)
def gradescope(root: Path) -> None:
    """Grade ROOT/submission with ROOT/source into ROOT/results/results.json."""
    click.echo(run_gradescope_job(root))


@host.command()
@click.option("--root", type=_DIRECTORY, default="/grade", show_default=True)
def prairielearn(root: Path) -> None:
    """Grade ROOT/student with ROOT/tests into ROOT/results/results.json."""
    run_prairielearn_job(root)


@host.command()
@click.option("--bundle", "directory", type=_DIRECTORY, required=True)
def classroom50(directory: Path) -> None:
    """Grade the current directory into result.json and release-body.md."""
    run_classroom50_job(directory, Path.cwd())


COMMANDS: list[click.Command] = [ci, bundle, host]
