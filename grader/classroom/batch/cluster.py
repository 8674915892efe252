"""Grading on a Dask cluster whose machines share no file system with this one."""

import contextlib
import logging
import multiprocessing
import socket
import tempfile
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

from msgspec import Struct
lazy import distributed

from grader.authoring.distribution import collect_grading_files, describe_excluded_files
from grader.classroom.batch.jobs import Job, Outcome, grade_job, open_judge
from grader.errors import GraderError
from grader.model.course import Course
from grader.testing.cache_keys import hash_package
from grader.util.files import write_atomically
from grader.util.process_pool import ProcessPool
lazy from grader.grading.judge import Judge

_PREFETCH_PER_THREAD = 4  # Bounds memory use regardless of the class size.
_RESIZE_INTERVAL = 50  # Outcomes between two queries of the cluster's thread count.


class CourseSnapshot(Struct, frozen=True):
    """Everything that a Dask worker needs to open a judge."""

    grader_digest: str  # Of the sender's installation.
    files: dict[str, bytes]
    exercises: list[str]
    require_confinement: bool

    @contextlib.contextmanager
    def open_judge(self) -> Iterator[Judge]:
        """Write the course to a temporary directory and yield a judge for it."""
        if self.grader_digest != hash_package():
            raise GraderError("Its grader version differs. Install the same on every machine.")
        with tempfile.TemporaryDirectory(prefix="grader-course-") as directory:
            for name, content in self.files.items():
                write_atomically(Path(directory, name), content)
            course = Course(Path(directory))
            with open_judge(course, self.exercises, [], self.require_confinement) as judge:
                yield judge


class RemoteGrader:
    """Grades jobs on one Dask worker, in one child process per busy thread.

    A judge imports the course's checks, which the long-lived worker could never unload. Each
    process is a pool of its own, so that a crash affects one job. The processes exit when Dask
    releases this object.
    """

    def __init__(self, snapshot: CourseSnapshot) -> None:
        self._snapshot = snapshot
        self._idle_pools: list[ProcessPool[Judge]] = []

    def __reduce__(self) -> tuple[type[RemoteGrader], tuple[CourseSnapshot]]:
        return RemoteGrader, (self._snapshot,)

    def grade_job(self, job: Job) -> Outcome:
        """Return the outcome of `job`. Raises GraderError if this worker cannot open a judge."""
        # Dask starts workers as daemons, which may not have children lest these be orphaned.
        # The processes of a ProcessPool exit with their parent.
        multiprocessing.current_process().daemon = False
        try:
            pool = self._idle_pools.pop()
        except IndexError:
            pool = ProcessPool(self._snapshot.open_judge, 1)
        try:
            outcome = pool.submit_item(grade_job, job).result()
        except BrokenExecutor, OSError:
            return Outcome(job.key, error="A grading process was killed. Grade again.")
        except GraderError as error:
            raise GraderError(f"Dask worker on {socket.gethostname()}: {error}") from None
        self._idle_pools.append(pool)
        return outcome


def grade_on_cluster(
    address: str, course: Course, exercises: list[str], confined: bool, jobs: Iterator[Job]
) -> Iterator[Outcome]:
    """Yield the outcomes of `jobs`, graded by the Dask scheduler at `address`.

    Workers receive `course` with the private cases of `exercises`. If `confined` is true, a
    worker that cannot confine student code stops the run.
    """
    files = collect_grading_files(course, exercises)
    if excluded := describe_excluded_files(course, files):
        logging.getLogger(__name__).warning(excluded)
    snapshot = CourseSnapshot(hash_package(), files, exercises, confined)
    try:
        dask: Any = distributed
        client = dask.Client(address, set_as_default=False)
    except ImportError as error:
        raise GraderError("--scheduler needs Dask: pip install distributed") from error
    except (OSError, ValueError) as error:
        raise GraderError(f"Cannot connect to a Dask scheduler at {address}: {error}") from error
    with client:
        if not client.nthreads():
            logging.getLogger(__name__).warning("Waiting for a worker to join %s.", address)
        # As a task result, the snapshot outlives any worker and is released with this client.
        remote_grader = client.submit(RemoteGrader, snapshot, pure=False)
        submit_job = partial(client.submit, RemoteGrader.grade_job, remote_grader, pure=False)
        completed = dask.as_completed(loop=client.loop)
        pending_keys: dict[Any, str] = {}
        for outcome_count in count():
            if outcome_count % _RESIZE_INTERVAL == 0:
                max_pending = _PREFETCH_PER_THREAD * max(1, sum(client.nthreads().values()))
            for job in islice(jobs, max(0, max_pending - len(pending_keys))):
                pending_keys[future := submit_job(job)] = job.key
                completed.add(future)
            if not pending_keys:
                return
            key = pending_keys.pop(future := next(completed))
            try:
                yield future.result()
            except dask.KilledWorker:
                yield Outcome(key, error="Every Dask worker that ran this job died. Grade again.")
            except CancelledError as error:
                raise GraderError("The Dask scheduler was lost. Grade again to resume.") from error
