"""Fault localization for a class that is already graded. It uses the public cases only."""

import contextlib
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from grader.classroom.gradebook.grades import Gradebook
from grader.grading.startup import start_judge
from grader.model.course import Course
from grader.model.result import Result
from grader.testing.submissions import assemble_submission
from grader.util.process_pool import map_unordered
lazy from grader.grading.judge import Judge
lazy from grader.sandbox.self_test import verify_confinement

type _Job = tuple[str, dict[str, bytes], Result]  # A stem, the student's files and their result.


def locate_class_faults(
    gradebook: Gradebook, jobs: int | None = None, *, require_confinement: bool = True
) -> Iterator[tuple[str, Result]]:
    """Yield the stem and the completed result of each student in `gradebook` with a new search.

    Up to `jobs` processes are used. If `require_confinement` is true and student code cannot be
    confined, GraderError is raised.
    """
    pending = (
        (grade.stem, gradebook.load_files(grade), grade.result)
        for grade in gradebook
        if grade.source and any(c.is_root_failure and c.repair is None for c in grade.result.checks)
    )
    protected, exercises = [gradebook.store.root], list(gradebook.exercises)
    opener = partial(_open_judge, gradebook.course, exercises, protected, require_confinement)
    if first_job := next(pending, None):
        yield from map_unordered(opener, _locate_faults, chain([first_job], pending), jobs)


@contextlib.contextmanager
def _open_judge(
    course: Course, exercises: list[str], protected: list[Path], require_confinement: bool
) -> Iterator[Judge]:
    with start_judge(course, exercises) as judge:
        verify_confinement(judge.fork_server, course, protected, required=require_confinement)
        yield judge


def _locate_faults(judge: Judge, job: _Job) -> tuple[str, Result]:
    stem, files, result = job
    submission = assemble_submission(files, judge.graded_names)
    with contextlib.closing(judge.create_worker(submission, judge.checks)) as worker:
        judge.locate_faults(worker, result)
    return stem, result
