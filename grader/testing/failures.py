"""The evidence of a failed case, captured while the student's objects still exist."""

import contextlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pytest

from grader.model.result import Status
from grader.rpc.codec import from_bytes
from grader.rpc.protocol import PROGRAM_OPERATIONS
from grader.rpc.proxies import get_state
from grader.sandbox.client import WorkerClient
from grader.sandbox.errors import CheckAborted, InvalidReplyError, OutOfMemoryError, RemoteError
from grader.sandbox.programs import decode_crash
from grader.sandbox.rpc_client import Call, RpcClient
from grader.testing import pytest_adapter
from grader.testing.assertions import Mismatch, find_difference

CHECK_ERRORS = (Exception, SystemExit, CheckAborted, pytest.fail.Exception, pytest.skip.Exception)
_MAX_DESCRIBED_OBJECTS = 30
_MAX_COPIED_RESULTS = 20
_MAX_DEPTH = 8


class OutputMismatch(AssertionError):
    """A doctest example whose `actual` output is not the `expected` one."""

    def __init__(self, expected: str, actual: str) -> None:
        super().__init__(f"The example shows {expected!r}, but its output is {actual!r}.")
        self.expected, self.actual = expected.rstrip("\n"), actual.rstrip("\n")


class PartialCredit(AssertionError):
    """A notebook's test cell whose value is only the share `fraction` of its points."""

    def __init__(self, fraction: float) -> None:
        super().__init__(f"The test awards {fraction:.0%} of its points.")
        self.fraction = fraction


class LastComparison:
    """The operands of the last `==` that failed an `assert` statement."""

    operands: tuple[Any, Any] | None = None

    def start_recording(self) -> None:
        """Forget the operands, and receive those of the next failure."""
        self.operands = None
        pytest_adapter.set_comparison_hook(self._record_operands)

    def _record_operands(self, operator: str, left: object, right: object) -> None:
        self.operands = (left, right) if operator == "==" else None


@dataclass
class CaseFailure:
    """The error that ended one case of an item, and the calls that led to it."""

    item: str
    case: int
    error: BaseException
    calls: list[Call]
    compared: tuple[Any, Any] | None = None  # Actual and expected, from a plain `assert`.
    statement: str = ""  # The source of the failed statement, in an ordinary test.
    denial: str = ""  # The message of an operation that the sandbox denied before it.
    advice: str = ""  # The author's message for a failure of this test.

    @property
    def status(self) -> Status:
        if isinstance(self.error, CheckAborted):
            return self.error.status
        return "error" if isinstance(self.error, RemoteError) else "failed"

    @cached_property
    def mismatch(self) -> Mismatch | None:
        """The failed `assert_close` or `==` comparison, if any."""
        if isinstance(self.error, Mismatch):
            return self.error
        if self.compared and (difference := find_difference(*self.compared, 0, 0)):
            return Mismatch(*self.compared, difference, (0, 0, False))
        return None

    @property
    def is_fatal(self) -> bool:
        """Whether further cases are skipped, because they would be slow or fail in the same way."""
        return isinstance(self.error, CheckAborted) and self.status != "failed"


def capture_failure(
    item: str,
    case: int,
    error: BaseException,
    compared: tuple[Any, Any] | None,
    student: RpcClient,
    worker: WorkerClient,
) -> CaseFailure:
    """Return the failure of `case` of `item`. `compared` holds the operands of the failed `==`."""
    calls = list(student.calls)
    if isinstance(error, OutOfMemoryError):
        error = worker.connection.report_out_of_memory(error.frames)
    elif isinstance(error, InvalidReplyError) or student.is_waiting:
        worker.close()
    elif not isinstance(error, CheckAborted) and calls and (crash := _find_crash(calls[-1])):
        error = crash
    compared = compared if type(error) is AssertionError else None
    if compared and _is_result(compared[1], calls) and not _is_result(compared[0], calls):
        compared = (compared[1], compared[0])  # Written as `expected == actual`.
    operands = [error.actual] if isinstance(error, Mismatch) else compared or ()
    while len(calls) > 1 and calls[-1].value is not None and _is_repr_call(calls[-1]):
        if any(calls[-1].value is operand for operand in operands):
            break
        calls.pop()  # The test framework made it, for its message.
    snapshot = _Snapshot(can_request=worker.is_ready and not student.aborted)
    if isinstance(error, Mismatch):
        error.actual, error.expected = snapshot.copy_value((error.actual, error.expected))
    compared = snapshot.copy_value(compared)
    for call in calls[: -_MAX_COPIED_RESULTS - 1 : -1]:
        call.value = snapshot.copy_value(call.value)
    return CaseFailure(item, case, error, calls, compared)


def _find_crash(call: Call) -> BaseException | None:
    """Return the uncaught exception of the program that `call` ran, if there was one."""
    is_program = type(call.value) is tuple and from_bytes(call.request)[0] in PROGRAM_OPERATIONS
    if not (is_program and call.value and (raised := decode_crash(call.value[-1]))):
        return None
    name = raised.types[0][:100]
    error: Any = type(name if name.isidentifier() else "Error", (Exception,), {})(raised.message)
    error.raised, error.instead_of = raised, ""
    return error  # type: ignore[no-any-return]


def _is_result(value: Any, calls: list[Call]) -> bool:
    return value is not None and any(call.value is value for call in calls)


def _is_repr_call(call: Call) -> bool:
    return bool(from_bytes(call.request)[0] == "repr")


class _Snapshot:
    """Copies containers, which later code may change, and caches the `repr` of proxies."""

    def __init__(self, *, can_request: bool) -> None:
        self._copies: dict[int, tuple[Any, Any]] = {}
        self._remaining_requests = _MAX_DESCRIBED_OBJECTS if can_request else 0

    def copy_value(self, value: Any, depth: int = 0) -> Any:
        if id(value) not in self._copies:
            self._copies[id(value)] = value, value
            self._copies[id(value)] = value, self._make_copy(value, depth + 1)
        return self._copies[id(value)][1]

    def _make_copy(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if (state := get_state(value)) and self._remaining_requests and not state.texts:
            self._remaining_requests -= 1
            with contextlib.suppress(Exception, SystemExit, CheckAborted):
                repr(value)
        if depth > _MAX_DEPTH:
            return value
        if kind is list or kind is tuple:
            return kind(self.copy_value(item, depth) for item in value)
        if kind is dict:
            return {key: self.copy_value(item, depth) for key, item in value.items()}
        return value.copy() if kind is set or kind is np.ndarray else value
