"""`grader ci`: workflow files for a student's repository and for the instructor's."""

from pathlib import Path

from grader.authoring.wheel import build_constraints, build_install_files
from grader.errors import GraderError
from grader.model.course import Course
from grader.util.files import read_text, write_atomically
from grader.util.templates import render_template

WORKFLOW_PATHS = {"github": ".github/workflows/grader.yml", "gitlab": ".gitlab-ci.yml"}


def build_student_workflows(assignment: str | None = None) -> dict[str, bytes]:
    """Return each service's workflow for a release of `assignment`, by path."""
    return {
        path: _render_workflow(name, "student", assignment) for name, path in WORKFLOW_PATHS.items()
    }


def write_workflow(
    course: Course,
    service: str,
    fail_under: float | None,
    force: bool,
    assignment: str | None = None,
) -> list[Path]:
    """Write the workflow of `service` and the files that it installs from. Return their paths.

    Args:
        course: The course to write into. With solutions, it gets the instructor's workflow.
        service: A key of WORKFLOW_PATHS.
        fail_under: The percentage below which a student's job fails. Default: 100.
        force: Whether to replace a workflow that differs.
        assignment: The assignment that the workflow grades. Default: every exercise.
    """
    course.select_assignment(assignment)  # Validates it.
    if course.has_solutions and fail_under is not None:
        raise GraderError(
            "--fail-under is for a student's repository, and this course has solutions. "
            "Pass the directory of a release as --course."
        )
    role = "instructor" if course.has_solutions else "student"
    workflow = _render_workflow(service, role, assignment, fail_under)
    path = course.root / WORKFLOW_PATHS[service]
    if path.exists() and read_text(path).encode() != workflow and not force:
        raise GraderError(f"{path} exists and differs. Pass --force to replace it.")
    files = {WORKFLOW_PATHS[service]: workflow} | build_install_files(course)
    # Existing pins stay: other versions would generate other private cases during a term.
    if course.has_solutions and not (course.root / "constraints.txt").exists():
        files |= build_constraints()
    for name, content in files.items():
        write_atomically(course.root / name, content)
    return [course.root / name for name in files]


def _render_workflow(
    service: str, role: str, assignment: str | None, fail_under: float | None = None
) -> bytes:
    threshold = f"{100 if fail_under is None else fail_under:g}"
    options = f" --assignment {assignment}" if assignment else ""
    template = f"{service}-{role}.yml"
    return render_template(__file__, template, fail_under=threshold, options=options).encode()
