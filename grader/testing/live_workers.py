"""Checks run against live workers instead of recordings: for plain pytest, and for recording."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pytest

from grader.analysis.interface import Interface, read_interface
from grader.errors import GraderError
from grader.model.course import Course
from grader.model.submission import Submission
from grader.rpc.protocol import AnalyzeRequest
from grader.sandbox.client import WorkerClient
from grader.sandbox.errors import CheckAborted, WorkerTerminated
from grader.sandbox.fork_server import ForkServer
from grader.sandbox.rpc_client import RpcClient
from grader.sandbox.transport import WorkerTransport
from grader.testing.case_runner import is_pure
from grader.testing.collection import get_item_id
from grader.testing.markers import get_bans, get_requirements, get_timeout
from grader.testing.preconditions import check_preconditions, check_requirements
from grader.testing.recordings import RecordedSuite, load_suite
from grader.testing.reference import load_reference_submission
from grader.testing.submissions import read_submission
lazy from grader.notebooks.source import read_notebook_interface

MAX_BYTES = 2**28


def read_interfaces(course: Course) -> dict[str, Interface]:
    """Return the interface of each exercise of `course`, from its reference solution."""
    return {
        name: read_notebook_interface(course.get_solution_path(name))
        if course.is_notebook(name)
        else read_interface(course, name)
        for name in course.exercises
    }


class LiveWorkers:
    """The reference of `course` and a submission, each in its own worker."""

    def __init__(self, course: Course) -> None:
        self.course = course
        self.interfaces = read_interfaces(course)
        self.graded_names = {name: found.graded for name, found in self.interfaces.items()}
        self.solutions = load_reference_submission(course)
        self._exit_stack = contextlib.ExitStack()
        self._fork_server = self._exit_stack.enter_context(ForkServer(course))
        reference_server = self._exit_stack.enter_context(ForkServer(course))
        request = AnalyzeRequest(self.solutions, self.graded_names)
        self.student = WorkerClient(self._fork_server, request, extended=True)
        self.reference = WorkerClient(reference_server, request, extended=True)
        self._rules: tuple[Any, ...] = ()  # Those that the student's worker has analysed.

    def close(self) -> None:
        """Kill both workers, and end their fork servers."""
        self.student.close()
        self.reference.close()
        self._exit_stack.close()

    def set_submission(self, submission: Submission) -> None:
        """Replace the student's worker with one for `submission`."""
        self.student.close()
        request = AnalyzeRequest(submission, self.graded_names)
        self.student, self._rules = WorkerClient(self._fork_server, request, extended=True), ()

    def check_rules(
        self,
        exercise: str,
        bans: list[str],
        requirements: list[str],
        used_names: Iterable[str],
        stub: str,
    ) -> CheckAborted | None:
        """Return the error if `used_names` in `exercise` break `bans` or miss `requirements`.

        The code in `stub` does not count. Without `used_names`, the source is only analysed.
        """
        if (bans or requirements) and self._rules != (exercise, bans, requirements):
            self.student.close()
            parts = self.student.submission, self.graded_names, [exercise], bans, {exercise: stub}
            request = AnalyzeRequest(*parts, requirements=requirements)
            self.student = WorkerClient(self._fork_server, request, extended=True)
            self._rules = exercise, bans, requirements
        return check_preconditions(self.student, exercise, bans, used_names) or check_requirements(
            self.student, requirements if used_names else [], used_names
        )

    def open_clients(
        self, item: pytest.Function, seconds: float, *, share: bool = False, watch: bool = False
    ) -> tuple[RpcClient, RpcClient]:
        """Load both modules afresh for `item`, and return their clients. A call gets `seconds`."""
        exercise = self.course.find_exercise(item.path) or ""
        self.load_modules(exercise, seconds, pure=watch or is_pure(item))
        interface = self.interfaces[exercise]
        student = RpcClient(interface, WorkerTransport(self.student), share=share)
        student.is_reference = self.student.submission is self.solutions
        return student, RpcClient(interface, WorkerTransport(self.reference))

    def load_modules(self, exercise: str, seconds: float, *, pure: bool) -> None:
        """Load `exercise` afresh in both workers. A call gets `seconds`."""
        with contextlib.suppress(WorkerTerminated):  # It is among the load failures.
            self.reference.start_check(exercise, pure=False, seconds=seconds, max_bytes=MAX_BYTES)
            if len(self.graded_names[exercise]) > 1:  # A program with functions must be importable.
                self.reference.complete_load()
        for failure in self.reference.get_load_failures(exercise):
            raise GraderError(
                f"The reference solution cannot be imported: solutions/{failure.message}. Fix that "
                'statement, or put it under `if __name__ == "__main__":`.'
            )
        self.student.start_check(exercise, pure=pure, seconds=seconds, max_bytes=MAX_BYTES)


class DirectRun:
    """`pytest exercises/checks`, with Hypothesis searching and shrinking as it always does."""

    def __init__(self, check_file: Path, submission: str | None) -> None:
        course = Course.find(check_file)
        if not course.has_solutions:
            pytest.exit("Plain pytest needs the reference solutions. Use `grader run`.", 2)
        self._workers = LiveWorkers(course)
        self.close = self._workers.close
        if submission:
            self._workers.set_submission(
                read_submission(Path(submission), self._workers.graded_names)
            )

    def open_clients(self, item: pytest.Function) -> tuple[RpcClient, RpcClient]:
        course, bans, requirements = self._workers.course, get_bans(item), get_requirements(item)
        exercise = course.find_exercise(item.path) or ""
        path = course.get_cases_path(exercise)
        suite = load_suite(path) if path.exists() else RecordedSuite("", "", {})
        stub = suite.stub
        if error := self._workers.check_rules(exercise, bans, requirements, [], stub):
            pytest.fail(error.reason or f"The submission has no work on {exercise}.", pytrace=False)
        recording = suite.recordings.get(get_item_id(item))
        names = recording.names if recording else self._workers.graded_names[exercise]
        if error := check_requirements(self._workers.student, requirements, names):
            pytest.fail(error.reason, pytrace=False)
        share = recording.shares_arguments if recording else not is_pure(item)
        seconds = get_timeout(item) or 10 * course.settings.limits.seconds
        student, reference = self._workers.open_clients(item, seconds, share=share)
        request = student.request

        def request_or_fail(*details: Any) -> Any:
            __tracebackhide__ = True
            try:
                reply = request(*details)
                if error := check_preconditions(
                    self._workers.student, exercise, bans, student.names
                ):
                    raise error
                return reply
            except CheckAborted as stopped:
                if details[0] == "get" and details[1] not in student.interface.graded:
                    raise  # It becomes an AttributeError.
                student.start_case()
                self._workers.open_clients(item, self._workers.course.settings.limits.seconds)
                message = f"{stopped.status}: {stopped.reason or details[2]}"
            pytest.fail(message)

        student.request = request_or_fail  # type: ignore[assignment, method-assign]
        return student, reference
