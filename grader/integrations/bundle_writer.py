"""`grader bundle`: the autograder that a grading host is given."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from grader.authoring import distribution
from grader.authoring.assignment_files import collect_release_files
from grader.authoring.private import prepare_private_cases
from grader.authoring.wheel import build_constraints, build_install_files
from grader.grading.judge import Judge
from grader.integrations.bundle import MANIFEST, Manifest
from grader.model.course import Course
from grader.util.archives import build_zip
from grader.util.files import require_replaceable, write_atomically, write_new_files
from grader.util.templates import render_files, render_template


def write_bundle(
    host: str,
    course: Course,
    only: Sequence[str],
    output: Path | None,
    assignment: str | None = None,
) -> str:
    """Write a bundle of `course` for `host` to `output`, and return instructions for using it.

    The bundle grades the exercises in `only`, or else those of `assignment`, or else all.
    """
    output = output or Path("gradescope.zip" if host == "gradescope" else host)
    distribution.validate_output(course, output, replace_file=host == "gradescope")
    assignment = assignment or course.infer_assignment(only)
    exercises, private = course.select_assignment(assignment, only), host != "classroom50"
    if private:
        prepare_private_cases(course, exercises)
        files = distribution.collect_grading_files(course, exercises)
    else:
        files = collect_release_files(course, assignment)  # Anyone can download this bundle.
    Judge(course, exercises, private=private).close()  # Stale cases fail here, not on the host.
    files[MANIFEST] = msgspec.json.encode(
        Manifest(exercises=exercises, private=private, assignment=assignment)
    )
    install_files = build_install_files(course) | (build_constraints() if private else {})
    excluded = distribution.describe_excluded_files(
        course, files | distribution.collect_student_files(course)
    )
    if host == "gradescope":
        require_replaceable(output, MANIFEST.encode(), "a bundle")
        scripts = render_files(__file__, "setup.sh", "run_autograder")
        write_atomically(output, build_zip(scripts | install_files | files, executable=scripts))
    elif host == "prairielearn":
        write_new_files(output / "image", render_files(__file__, "Dockerfile") | install_files)
        write_new_files(output / "tests", files)
    else:
        write_new_files(output, render_files(__file__, "autograder.py") | install_files | files)
    instructions = render_template(__file__, "instructions.txt", host=host, output=output)
    return f"{excluded}\n{instructions.strip()}".strip()
