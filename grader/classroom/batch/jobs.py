"""The unit of work of batch grading, which runs in any process that has an open judge."""

import contextlib
import traceback
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from grader.classroom.storage.formats import ReadDiagnostics
from grader.errors import GraderError
from grader.grading.startup import start_judge
from grader.model.course import Course
from grader.model.result import Result
from grader.testing.submissions import assemble_submission, make_unreadable_submission
lazy from grader.grading.judge import Judge
lazy from grader.sandbox.self_test import verify_confinement


class Job(Struct, frozen=True):
    """The files of the student `key`, and the exercises to grade them on."""

    key: str
    exercises: list[str]
    files: dict[str, bytes]
    diagnostics: ReadDiagnostics


class Outcome(Struct, frozen=True):
    """The result of the job for the student `key`, or the error that prevented it."""

    key: str
    result: Result | None = None
    error: str = ""  # An error in the grader or the course. Set instead of `result`.


@contextlib.contextmanager
def open_judge(
    course: Course, exercises: list[str], protected: list[Path], require_confinement: bool
) -> Iterator[Judge]:
    """Yield a judge for the private cases of `exercises` in `course`.

    A self-test checks that student code cannot access the `protected` paths. If it can and
    `require_confinement` is true, GraderError is raised.
    """
    with start_judge(course, exercises, private=True) as judge:
        verify_confinement(judge.fork_server, course, protected, required=require_confinement)
        yield judge


def grade_job(judge: Judge, job: Job) -> Outcome:
    """Grade `job` with `judge`. Errors are returned in the outcome, not raised."""
    try:
        if judge.reference_error:
            return Outcome(job.key, error=judge.reference_error)
        return Outcome(job.key, _grade_files(judge, job))
    except GraderError as error:
        return Outcome(job.key, error=str(error))
    except Exception:  # An error on one submission must not stop the batch.
        return Outcome(job.key, error=f"Internal error. {traceback.format_exc(limit=-2)}")


def _grade_files(judge: Judge, job: Job) -> Result:
    diagnostics = job.diagnostics
    if diagnostics.error:
        submission = make_unreadable_submission(diagnostics.error, judge.graded_names)
        submission.attention.clear()
    else:
        submission = assemble_submission(job.files, judge.graded_names)
    submission.notes[:0] = diagnostics.notes
    submission.attention[:0] = diagnostics.attention
    absent = [name for name in job.exercises if name not in submission.exercises]
    if absent and diagnostics.omitted_files:  # A file that was not sent again may be that work.
        names = ", ".join(diagnostics.omitted_files[:5])
        submission.attention.append(f"No work on {absent[0]}, but an earlier attempt has {names}.")
    return judge.grade(submission, job.exercises)
