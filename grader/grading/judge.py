"""The judge: one warm pytest session that grades any number of submissions."""

import contextlib
import functools
import io
import warnings
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Self

from grader.errors import GraderError
from grader.grading.plan import GradingPlan
from grader.grading.submission_grader import SubmissionGrader
from grader.model.course import Course
from grader.model.result import CheckResult, Result, sum_points
from grader.model.submission import Submission
from grader.rpc.protocol import AnalyzeRequest
from grader.sandbox.client import SlowStatements, WorkerClient
from grader.sandbox.errors import CheckAborted, WorkerTerminated
from grader.sandbox.fork_server import ForkServer
from grader.sandbox.rpc_client import RpcClient
from grader.sandbox.transport import WorkerTransport
from grader.submission.files import NOT_READ
from grader.testing import recordings
from grader.testing.case_runner import CaseRunner
from grader.testing.collection import Check, CheckCollection
from grader.testing.reference import load_reference_submission
from grader.testing.staleness import load_current_suites
from grader.util.text import truncate
lazy from grader.grading.follow_through import FollowThrough, describe_recoverable_points
lazy from grader.grading.localization import locate_faults

_MAX_NOTES = 40


class Judge:
    """Grades `exercises` (default: all) of `course`, on the private cases if `private`.

    `fork_server` is one that the caller has started early, and will close. Otherwise `preload`
    imports the libraries of the reference once, which pays off over several submissions.
    """

    def __init__(
        self,
        course: Course,
        exercises: Sequence[str] | None = None,
        *,
        private: bool = False,
        fork_server: ForkServer | None = None,
        preload: bool = False,
    ) -> None:
        self.course = course
        self.exercises = course.select_exercises(exercises)
        self._references: dict[bool, WorkerClient] = {}
        with contextlib.ExitStack() as stack:
            self.fork_server = fork_server or stack.enter_context(
                ForkServer(course, self.exercises if preload else ())
            )
            self.interfaces = {
                name: recordings.load_interface(course, name) for name in course.exercises
            }
            self.graded_names = {name: found.graded for name, found in self.interfaces.items()}
            self.collection = CheckCollection(course, self.exercises, hidden=private)
            stack.callback(self.collection.close)
            load_suites = functools.partial(
                load_current_suites, course, self.collection, self.exercises
            )
            public_suites = load_suites(private=False)
            private_suites = load_suites(private=True) if private else None
            self.checks = [
                check
                for name, suite in (private_suites or public_suites).items()
                for check in self.collection.list_checks(name, suite.recordings)
            ]
            self._bans = sorted({ban for check in self.checks for ban in check.bans})
            self._requirements = sorted({*check.requirements for check in self.checks})
            self.plan = GradingPlan(self.graded_names, self.checks, public_suites, private_suites)
            self._exit_stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the pytest session and the processes that this judge started."""
        self._exit_stack.close()

    def grade(self, submission: Submission, select: Sequence[str] | None = None) -> Result:
        """Grade `submission` on the exercises or functions in `select` (default: all)."""
        checks = self.select_checks(select)
        with contextlib.closing(self.create_worker(submission, checks)) as worker:
            return self.run_checks(worker, checks)

    def run_checks(
        self, worker: WorkerClient, checks: list[Check], helpers: Sequence[Check] = ()
    ) -> Result:
        """Run `checks` in `worker`, and those of `helpers` that their failures may be due to."""
        submission, exercises = worker.submission, dict.fromkeys(c.exercise for c in checks)
        grader = SubmissionGrader(self.plan, self.create_runner(worker))
        with suppress_output():
            results = grader.run_checks(checks, [c for c in helpers if c not in checks])
        results, helper_results = results[: len(checks)], results[len(checks) :]
        notes, review_reasons = list(submission.notes), list(submission.attention)
        if self.course.settings.follow_through:
            notes += self._apply_follow_through(worker, dict(zip(checks, results, strict=True)))
        if exercises.keys() - submission.exercises.keys():  # An unread file may be that work.
            review_reasons += [note for note in notes if note.startswith(NOT_READ)]
        if exercises.keys() & submission.exercises.keys():
            notes += [] if isinstance(worker.analysis, WorkerTerminated) else worker.analysis.notes
        modules = [name for name in exercises if not self.interfaces[name].is_program]
        failures = (failure for name in modules for failure in worker.get_load_failures(name))
        notes += [f"Skipped {truncate(failure.message, 500)}" for failure in failures]
        notes = list(dict.fromkeys(notes))
        if len(notes) > _MAX_NOTES:
            notes[_MAX_NOTES:] = [f"And {len(notes) - _MAX_NOTES} more notes."]
        return Result(
            score=sum_points(result.score for result in results),
            max_score=sum_points(result.max_score for result in results),
            checks=results,
            hidden_points=sum_points(self.plan.suites[name].hidden_points for name in exercises),
            notes=notes,
            attention=review_reasons + grader.review_reasons,
            helper_checks=[result for result in helper_results if result.status != "passed"],
        )

    def locate_faults(
        self, worker: WorkerClient, result: Result, functions: Collection[str] | None = None
    ) -> None:
        """Set the suspect lines in `result`, of the failing `functions` (default: all)."""
        for check in result.checks:  # A repair is tried on the whole file, not up to a question.
            check.repair = "" if self.course.is_notebook(check.exercise) else check.repair
        with suppress_output():
            locate_faults(self.plan, self.checks, self.create_runner(worker), result, functions)

    @functools.cached_property
    def reference_error(self) -> str:
        """Why the reference fails on this machine, as correct submissions then would."""
        if all(self.course.get_solution_path(name).exists() for name in self.course.exercises):
            check = self.grade(load_reference_submission(self.course)).find_next_to_fix()
            if check and (failure := check.private_failure or check.failure):
                return f"The reference solution fails {check.name} here. {failure.summary}"
        return ""

    def create_worker(
        self,
        submission: Submission,
        checks: Sequence[Check],
        fork_server: ForkServer | None = None,
        slow_statements: SlowStatements | None = None,
    ) -> WorkerClient:
        """Return a worker for running `checks` on `submission`. The caller closes it."""
        exercises = list(dict.fromkeys(check.exercise for check in checks))
        has_rules = self._bans or self._requirements
        stubs = {name: self.plan.public_suites[name].stub for name in exercises if has_rules}
        request = AnalyzeRequest(
            submission,
            self.graded_names,
            exercises,
            self._bans,
            stubs,
            explain_errors=True,
            requirements=self._requirements,
            notebooks=self.course.settings.tests.notebooks,
        )
        fork_server = fork_server or self.fork_server
        return WorkerClient(fork_server, request, slow_statements=slow_statements)

    def create_runner(self, worker: WorkerClient) -> CaseRunner:
        """Return a runner of recorded cases for `worker`."""
        seconds = self.course.settings.limits.seconds
        return CaseRunner(self.collection, self.interfaces, worker, seconds, self._get_reference)

    @contextlib.contextmanager
    def open_module(self, submission: Submission, exercise: str) -> Iterator[Any]:
        """Yield the proxy for `exercise` of `submission`. Using it may raise CheckAborted."""
        if exercise not in submission.exercises:
            raise CheckAborted("todo", exercise)
        with suppress_output(), contextlib.closing(self.create_worker(submission, [])) as worker:
            seconds = 5 * self.course.settings.limits.seconds
            worker.start_check(exercise, pure=False, seconds=seconds, max_bytes=2**24)
            yield RpcClient(
                self.interfaces[exercise], WorkerTransport(worker), allowance=2**27
            ).module

    def select_checks(self, names: Sequence[str] | None) -> list[Check]:
        """Return the checks of the exercises or functions in `names` (default: all)."""
        if not names:
            return self.checks
        # A name that is both an exercise and a function means the exercise.
        functions = set(names) - self.graded_names.keys()
        checks = [
            c
            for c in self.checks
            if c.exercise in names
            or functions & {self.plan.functions[c], f"{c.exercise}.{self.plan.functions[c]}"}
        ]
        if not checks:
            raise GraderError(f"No check is about {', '.join(names)}. Choose another name.")
        return checks

    def _apply_follow_through(
        self, worker: WorkerClient, results: dict[Check, CheckResult]
    ) -> list[str]:
        """Award follow-through credit in `results` or, on public cases, announce it in notes."""
        if self.plan.suites is self.plan.public_suites:
            return describe_recoverable_points(self.plan, results)
        follow_through = FollowThrough(
            self.plan,
            self.interfaces,
            lambda: self.create_runner(worker),
            worker,
            lambda check: self._get_reference(check, for_helpers=True),
            self.course.settings.limits.seconds,
        )
        with suppress_output():
            return follow_through.award_credit(results)

    def _get_reference(self, check: Check, *, for_helpers: bool = False) -> WorkerClient:
        """Return the live reference. Helpers have their own, because a check may use both."""
        if not self.course.get_solution_path(check.exercise).exists():
            raise GraderError(
                f"{check.label} gives the student's output to the reference, which is not here. "
                "This is an error in the course: please tell its author."
            )
        if for_helpers not in self._references:
            fork_server = self._exit_stack.enter_context(ForkServer(self.course))
            request = AnalyzeRequest(load_reference_submission(self.course), self.graded_names)
            self._references[for_helpers] = WorkerClient(fork_server, request, extended=True)
            self._exit_stack.callback(self._references[for_helpers].close)
        return self._references[for_helpers]


@contextlib.contextmanager
def suppress_output() -> Iterator[None]:
    """Discard what checks print, and numpy's warnings about a student's NaNs."""
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        yield
