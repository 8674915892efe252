"""Grading one submission with a bundle, on a grading host."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from grader.errors import GraderError
from grader.grading.startup import start_judge
from grader.model.course import Course
from grader.model.late_policy import LatePolicy
from grader.model.result import Result
from grader.sandbox.self_test import verify_host_confinement
from grader.testing.submissions import read_submission
from grader.util.files import read_versioned

FORMAT = 1
MANIFEST = "bundle.json"


class Manifest(Struct, kw_only=True):
    format: int = FORMAT
    exercises: list[str]
    private: bool
    assignment: str | None = None


class BundleResult(NamedTuple):
    result: Result
    confinement_layers: list[str]
    read_error: str = ""  # Empty if the submission could be read.


def grade_with_bundle(
    bundle: Path, submission: Path, private_paths: Sequence[Path]
) -> BundleResult:
    """Grade `submission` with `bundle`. Student code cannot read answers or `private_paths`."""
    manifest = _read_manifest(bundle / MANIFEST)
    if not submission.is_dir():
        raise GraderError(f"The submission directory {submission} is missing. Check --root.")
    course = Course(bundle)
    protected = [path for path in (course.solutions_dir, *private_paths) if path.exists()]
    with (
        restrict_to_owner(protected),
        start_judge(course, manifest.exercises, private=manifest.private) as judge,
    ):
        layers = verify_host_confinement(judge.fork_server, protected if manifest.private else [])
        parsed = read_submission(submission, judge.graded_names)
        return BundleResult(judge.grade(parsed), layers, parsed.read_error)


def load_late_policy(bundle: Path) -> LatePolicy | None:
    """Return the late policy of the assignment that `bundle` grades, or else of its course."""
    return Course(bundle).get_late_policy(_read_manifest(bundle / MANIFEST).assignment)


def _read_manifest(path: Path) -> Manifest:
    try:
        return read_versioned(path, Manifest, FORMAT)
    except (OSError, msgspec.DecodeError) as error:
        raise GraderError(
            f"{path.parent} is not a valid bundle. Run `grader bundle`. {error}"
        ) from error


@contextmanager
def restrict_to_owner(paths: Sequence[Path]) -> Iterator[None]:
    """Temporarily deny other users access to `paths`, if this process is root.

    On a host without Landlock, file modes are all that restricts the worker's user.
    """
    with ExitStack() as stack:
        for path in paths:
            if os.name == "posix" and os.geteuid() == 0:
                mode = stat.S_IMODE(path.stat().st_mode)
                path.chmod(mode & 0o700)
                stack.callback(path.chmod, mode)  # The host may collect results as another user.
        yield
