"""`grade_submission`: the Python API, and the implementation of `grader run`."""

import contextlib
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path

from grader.errors import GraderError
from grader.grading.selection import add_helper_exercises, resolve_selection
from grader.grading.startup import start_judge
from grader.model.course import Course
from grader.model.result import Result
from grader.testing.recordings import load_graded_names
from grader.testing.submissions import read_submission
lazy from grader.grading.judge import Judge
lazy from grader.sandbox.client import WorkerClient


class GradedWork:
    """The `result` that `judge` gave to the submission in `worker`. It is not redacted."""

    def __init__(self, judge: Judge, worker: WorkerClient, result: Result) -> None:
        self.judge, self.worker, self.result = judge, worker, result


def grade_submission(
    submission: str | PathLike[str] | None = None,
    *,
    course: str | PathLike[str] | Course | None = None,
    select: Sequence[str] = (),
    locate_faults: bool = True,
) -> Result:
    """Grade one submission on the public cases, in a confined process.

    Args:
        submission: A directory, file, notebook or zip. Default: the work in the course.
        course: The course directory. Default: the current directory or one above it.
        select: Names of exercises or functions to grade. Default: all.
        locate_faults: Whether to search for the lines that cause each failure.

    Returns:
        The result as a student may see it. Unreadable files give a result, with the cause.

    Raises:
        GraderError: If an argument or the course is invalid.
    """
    with grade_work(submission, course, select) as graded:
        if locate_faults:
            graded.judge.locate_faults(graded.worker, graded.result)
        return graded.result.redact()


@contextlib.contextmanager
def grade_work(
    submission: str | PathLike[str] | None,
    course: str | PathLike[str] | Course | None,
    select: Sequence[str],
) -> Iterator[GradedWork]:
    """Grade as `grade_submission` does, and keep the judge and the worker open."""
    if not isinstance(course, Course):
        course = Course.find(None if course is None else Path(course))
    if not course.exercises:
        raise GraderError(f"{course.checks_dir} holds no checks. Add one with `grader new NAME`.")
    if submission is not None and not Path(submission).exists():
        raise GraderError(f"The submission {submission} does not exist. Check the path.")
    graded_names = load_graded_names(course)
    names = [select] if isinstance(select, str) else select
    exercises, selection = resolve_selection(names, graded_names)
    work = read_submission(course if submission is None else Path(submission), graded_names)
    with start_judge(course, add_helper_exercises(exercises, work, graded_names)) as judge:
        checks = judge.select_checks(selection)
        with contextlib.closing(judge.create_worker(work, judge.checks)) as worker:
            worker.endless_loops = set()
            yield GradedWork(judge, worker, judge.run_checks(worker, checks, judge.checks))
