"""Running edited versions of the student's code, for fault localization.

Nothing here affects a score. The expected replies come from public cases, and the judge confirms
a repair with the checks themselves.
"""

import contextlib
import functools
import signal
import sys
import time
from collections.abc import Callable, Container, Iterator
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from grader.rpc import protocol
from grader.rpc.codec import PLAIN_CODEC, from_bytes
from grader.rpc.protocol import CaseTrace, Patch, ScreenCase, ScreenRequest, TraceRequest

_TOOL_ID = 3
_FILENAME = "<candidate {}>"
_BATCH_SECONDS = 0.05
_MAX_PARTS = 6
# The distance of a reply from the expected one. 0 is a match, and a wrong value is at most 1.
_WRONG_TYPE, _RAISED, _UNDEFINED_NAME, _ENDLESS = 1.1, 1.2, 1.3, 4.0


class StepLimitExceeded(BaseException):
    """Ends a call that has made too many jumps and calls."""


class CandidateRunner:
    """Applies `patch` to `modules`, by file, and counts the steps of the code in `filenames`."""

    def __init__(
        self, patch: Patch, modules: dict[str, ModuleType], filenames: Container[str]
    ) -> None:
        self._patch, self._modules, self._filenames = patch, modules, filenames
        self._remaining_steps = patch.max_steps
        self._lines: list[tuple[int, int]] = []
        # Every binding of a patched name, including those that `from ... import` has made.
        self._aliases = [
            (vars(module), key, vars(modules[file]), name)
            for file, name in patch.names
            if file in modules and callable(original := vars(modules[file]).get(name))
            for module in modules.values()
            for key, value in vars(module).items()
            if value is original
        ]
        monitoring, events = sys.monitoring, sys.monitoring.events
        monitoring.use_tool_id(_TOOL_ID, "grader candidates")
        monitoring.register_callback(_TOOL_ID, events.JUMP, self._count_step)
        monitoring.register_callback(_TOOL_ID, events.PY_START, self._count_step)
        monitoring.register_callback(_TOOL_ID, events.LINE, self._record_line)
        monitoring.set_events(_TOOL_ID, events.JUMP | events.PY_START)
        self._execute_statements(patch.texts)

    def close(self) -> None:
        """Stop counting steps."""
        sys.monitoring.set_events(_TOOL_ID, 0)
        sys.monitoring.free_tool_id(_TOOL_ID)

    def allow_calls(self, call_count: int) -> None:
        """Restart the step count for the next `call_count` calls."""
        self._remaining_steps = self._patch.max_steps * call_count

    def trace_cases(
        self, request: TraceRequest, answer: Callable[[bytes], bytes]
    ) -> list[CaseTrace]:
        """Return how the patched code behaves on each case. `answer` performs one request."""
        events, traces = sys.monitoring.get_events(_TOOL_ID), []
        sys.monitoring.set_events(_TOOL_ID, events | sys.monitoring.events.LINE)
        for case in request.cases:
            self._lines = []
            distance = self._run_case(case, self._patch.max_steps, answer)
            step_count = self._patch.max_steps - self._remaining_steps
            lines = list(dict.fromkeys(reversed(self._lines)))
            traces.append(CaseTrace(distance, step_count, lines))
        sys.monitoring.set_events(_TOOL_ID, events)
        return traces

    def screen_candidates(
        self, request: ScreenRequest, answer: Callable[[bytes], bytes]
    ) -> list[float]:
        """Return the distance of one or more of the first candidates, at most `request.bound`."""
        distances: list[float] = []
        deadline = time.perf_counter() + _BATCH_SECONDS
        for texts in request.candidates:
            total = request.bound
            with contextlib.suppress(StepLimitExceeded), _limit_cpu_time(request.seconds):
                if self._execute_statements(texts):
                    total = self._sum_distances(request, answer)
            distances.append(total)
            if time.perf_counter() > deadline:
                break
        return distances

    def _sum_distances(self, request: ScreenRequest, answer: Callable[[bytes], bytes]) -> float:
        total, long_count = 0.0, 0
        for index, case in enumerate(request.cases):
            distance = self._run_case(case, request.max_steps, answer)
            if distance == _ENDLESS:
                # Code that is right elsewhere may just need longer here. The checks decide.
                long_count += 1
                if total or not index or 2 * long_count > len(request.cases):
                    return request.bound
            elif (total := total + distance) >= request.bound or (total and long_count):
                return request.bound
        return total

    def _run_case(
        self, case: ScreenCase, max_steps: int, answer: Callable[[bytes], bytes]
    ) -> float:
        self._remaining_steps = max_steps
        reply = answer(case.request)
        if self._remaining_steps < 0:
            return _ENDLESS
        if reply == case.expected:
            return 0.0
        return _measure_reply(reply, case.expected) or float(reply in case.rejected)

    def _execute_statements(self, texts: list[str]) -> bool:
        self._remaining_steps = self._patch.max_steps
        try:
            for index, (file, text) in enumerate(zip(self._patch.files, texts, strict=True)):
                exec(_compile_statement(text, index), vars(self._modules[file]))
            for namespace, key, owner, name in self._aliases:
                namespace[key] = owner[name]
        except BaseException:
            return False
        return True

    def _count_step(self, code: CodeType, *_: int) -> Any:
        if code.co_filename[:10] != _FILENAME[:10] and code.co_filename not in self._filenames:
            return sys.monitoring.DISABLE
        self._remaining_steps -= 1
        if self._remaining_steps < 0:
            raise StepLimitExceeded
        return None

    def _record_line(self, code: CodeType, line: int) -> Any:
        if code.co_filename[:10] != _FILENAME[:10]:
            return sys.monitoring.DISABLE
        self._lines.append((int(code.co_filename[10:-1]), line))
        return None


@functools.lru_cache(64)
def _compile_statement(text: str, index: int) -> CodeType:
    return compile(text, _FILENAME.format(index), "exec", dont_inherit=True)


@contextlib.contextmanager
def _limit_cpu_time(seconds: float) -> Iterator[None]:
    """Interrupt code that is slow in few steps, as `x **= x` in a loop is."""
    if sys.platform == "win32":  # There, the judge's time limit ends the worker.
        yield
        return

    def interrupt(*_: object) -> None:
        raise StepLimitExceeded

    signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, seconds, seconds / 10)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


@functools.lru_cache(256)
def _decode_reply(reply: bytes) -> tuple[int, Any]:
    kind, tree, *_ = from_bytes(reply)
    return kind, tree[1][0] if kind == protocol.RAISED else PLAIN_CODEC.unpack(tree)


@functools.lru_cache(1024)
def _measure_reply(reply: bytes, expected_reply: bytes) -> float:
    try:
        kind, actual = _decode_reply(reply)
        expected_kind, expected = _decode_reply(expected_reply) if expected_reply else (None, None)
        if kind == protocol.RAISED and (kind, actual) != (expected_kind, expected):
            return _UNDEFINED_NAME if actual in ("NameError", "UnboundLocalError") else _RAISED
        distance = _measure_value(actual, expected) if expected_reply else 0.0
        return 0.5 + distance / 2 if kind == protocol.CHANGED != expected_kind else distance
    except Exception:  # Not plain data.
        return _WRONG_TYPE if expected_reply else 0.0


def _measure_value(actual: Any, expected: Any) -> float:
    if actual is None and expected is not None:
        return _WRONG_TYPE
    if isinstance(expected, np.ndarray | np.floating | float):
        left, right = np.asarray(actual), np.asarray(expected)
        if left.shape != right.shape:
            return _WRONG_TYPE
        is_float = right.dtype.kind in "fc"
        matches = abs(left - right) <= 1e-6 + 1e-4 * abs(right) if is_float else left == right
        return 0.0 if matches.all() else 1.0
    if isinstance(expected, tuple | list) and isinstance(actual, tuple | list | np.ndarray):
        has_arrays = any(isinstance(part, np.ndarray) for part in [actual, *expected[:_MAX_PARTS]])
        penalty = 0.0 if has_arrays or type(actual) is type(expected) else 0.1
        if len(actual) != len(expected):
            return 1.0 + penalty
        if not has_arrays:
            return any(map(_measure_value, actual, expected, strict=True)) + penalty
        parts = list(map(_measure_value, actual, expected, strict=True))
        # Each part that is right counts as progress.
        return 0.5 + sum(parts) / len(parts) / 2 if any(parts) else 0.0
    return 0.0 if actual == expected else 1.0
