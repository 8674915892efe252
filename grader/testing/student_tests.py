"""Grading the pytest tests that a student has written."""

import contextlib
import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

from grader.analysis.interface import (
    ReferenceSource,
    get_assigned_names,
    is_definition,
    read_interface,
)
from grader.errors import GraderError
from grader.model.course import Course, make_unknown_name_error
from grader.model.submission import Submission
from grader.rpc.protocol import AnalyzeRequest
from grader.rpc.relay import hash_test_name
from grader.sandbox.client import WorkerClient
from grader.sandbox.fork_server import ForkServer
from grader.sandbox.module_proxy import ModuleProxy, get_binding
from grader.sandbox.programs import abort_if_incomplete, request_program
from grader.sandbox.rpc_client import RpcClient
from grader.sandbox.transport import WorkerTransport
from grader.testing.module_relay import ModuleRelay
from grader.testing.reference import load_reference_submission
from grader.testing.variants import find_variants
from grader.util.formatting import remove_addresses
from grader.util.text import truncate

_MAX_REPLY_BYTES = 2**21


class _TestResults(NamedTuple):
    passed: tuple[int, ...]  # See `hash_test_name`.
    failed: tuple[tuple[str, str], ...]  # With their messages.
    error: bytes  # From importing the test file.


def assert_tests_pass(student: Any, exercise: str | None = None) -> None:
    """Fail unless the student's file has at least one pytest test, and all of its tests pass.

    Args:
        student: The `student` fixture, whose file holds the tests.
        exercise: The exercise whose reference the tests import, which needs a hidden check. By
            default they import the student's own modules.
    """
    __tracebackhide__ = True
    with _open_relay(student, exercise) if exercise else contextlib.nullcontext() as relay:
        results = _run_tests(student, exercise, relay)
    code = f"a correct {exercise}.py" if exercise else "your own code"
    for name, message in results.failed[:1]:
        details = truncate(remove_addresses(message), 300)
        raise AssertionError(f"Your {truncate(name, 100)} fails on {code}: {details}")
    if not results.passed:
        raise AssertionError("No test ran. Write functions whose names start with test_.")


def assert_tests_detect(student: Any, exercise: str, mistake: str) -> None:
    """Fail unless one of the student's tests passes on the reference, and fails on a mistake.

    Args:
        student: The `student` fixture of a hidden check, whose file holds the tests.
        exercise: The exercise that the tests import.
        mistake: The name of a file in solutions/mistakes/`exercise`, without `.py`.
    """
    __tracebackhide__ = True
    with _open_relay(student, exercise) as relay:
        passed = set(_run_tests(student, exercise, relay).passed)
    with _open_relay(student, exercise, mistake) as relay:
        results, exchanges = _run_tests(student, exercise, relay), relay.exchanges
    failed = {hash_test_name(name) for name, _ in results.failed}
    is_detected = bool(passed and (results.error or passed & failed))
    if is_detected:
        # A test that fails although it got only correct replies is flaky, or forges its result.
        with _open_relay(student, exercise) as relay:
            is_detected = not relay.repeats_replies(exchanges)
    if not is_detected:
        raise AssertionError(f"No test passes on a correct {exercise}.py and fails on {mistake}.")


def _run_tests(student: Any, exercise: str | None, relay: ModuleRelay | None) -> _TestResults:
    __tracebackhide__ = True
    callback = (lambda *request: relay(*request)) if relay else None  # It has no attributes.
    arguments = exercise or "", relay.names if relay else (), callback
    client, results = request_program(student, "run_tests", arguments, _TestResults)
    abort_if_incomplete(client, results.error)
    return results  # type: ignore[no-any-return]


@contextlib.contextmanager
def _open_relay(student: Any, exercise: str, mistake: str = "") -> Iterator[ModuleRelay]:
    """Yield a relay to the reference of `exercise`, or to its `mistake`, in a worker of its own."""
    transport = get_binding(student)[0].transport if type(student) is ModuleProxy else None
    if not (worker := getattr(transport, "worker", None)):
        raise TypeError(f"The first argument must be the `student` fixture, not {student!r}.")
    fork_server: ForkServer = worker.fork_server.get_companion()
    course = fork_server.course
    solutions = _load_solutions(course, exercise, mistake)
    interface = read_interface(course, exercise)
    request = AnalyzeRequest(solutions, {name: [] for name in course.exercises})
    with contextlib.closing(WorkerClient(fork_server, request, extended=True)) as module_worker:
        seconds = course.settings.limits.seconds
        module_worker.start_check(exercise, pure=False, seconds=seconds, max_bytes=_MAX_REPLY_BYTES)
        client = RpcClient(interface, WorkerTransport(module_worker), share=True)
        with contextlib.closing(client):
            yield ModuleRelay(client, _list_public_names(course, exercise))


def _list_public_names(course: Course, exercise: str) -> tuple[str, ...]:
    """Return the public names that the reference of `exercise` in `course` defines."""
    body = ReferenceSource(course.get_solution_path(exercise)).tree.body
    names = [*([node.name] if is_definition(node) else get_assigned_names(node)) for node in body]
    return tuple(name for name in dict.fromkeys(names) if not name.startswith("_"))


def _load_solutions(course: Course, exercise: str, mistake: str) -> Submission:
    course.select_exercises([exercise])
    if not course.get_solution_path(exercise).exists():
        raise GraderError(
            f"A check runs tests against the reference of {exercise}, which students do not have. "
            "Its author must move that check to solutions/checks/."
        )
    solutions = load_reference_submission(course)
    if mistake:
        mistakes = {
            variant.name: variant for variant in find_variants(course, "mistakes", exercise)
        }
        if mistake not in mistakes:
            raise make_unknown_name_error(mistake, f"known mistake of {exercise}", list(mistakes))
        solutions = mistakes[mistake].apply_to(solutions)
    # A test chooses the arguments, so a function that opens a path must find no source there.
    modules = [file for file in solutions.exercises.values() if "/" not in file]
    return copy.replace(solutions, files=dict.fromkeys(modules, b""))
