"""The judge's socket to one worker, and the enforcement of limits while the judge waits on it."""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable, Container
from typing import Any, Literal

import msgspec

from grader.rpc import protocol
from grader.rpc.codec import to_bytes
from grader.rpc.protocol import (
    HEADER,
    AppendRequest,
    Frame,
    HelperCall,
    HelperReply,
    LoadRequest,
    StatementId,
)
from grader.sandbox.errors import WorkerTerminated
from grader.sandbox.fork_server import ForkServer
from grader.sandbox.monitor import ResourceMonitor, Usage
from grader.worker.scratch import exceeds_quota

SAMPLE_SECONDS = 0.05  # How often a busy worker is measured. Quick calls never are.
IMPORT_SECONDS = 20.0  # For importing libraries, in addition to the limit of a call.
_CALLS_PER_CHECK = 10  # A whole check may take as long as this many calls at their limit.
_WALL_TIME_FACTOR = 60  # The limit on a machine so loaded that CPU time hardly advances.
_INTERRUPT_SECONDS = 0.25  # For an interrupted statement to end, before the worker is killed.
_ENDLESS_LOOP_SHARE = 0.1  # Of the time limit, for a call inside a loop that has exceeded it.
_MAX_NOTICES = 200_000
_MAX_THREADS = 128
_MAX_SCRATCH_ENTRIES = 1000
_BASE_MEMORY_MB = 256  # For the interpreter and its libraries, where memory is sampled.

_decode_statement_id = msgspec.msgpack.Decoder(StatementId).decode


class Connection:
    """Starts a worker whose files take `initial_bytes` and `initial_entries` of the scratch."""

    def __init__(
        self,
        fork_server: ForkServer,
        import_seconds: float,
        initial_bytes: int,
        initial_entries: int,
    ) -> None:
        self._fork_server, self._config = fork_server, fork_server.config
        self._socket, self._pid = fork_server.start_worker()
        self._socket.settimeout(SAMPLE_SECONDS)
        self._monitor = ResourceMonitor(self._pid, fork_server.pid)
        self._buffer = bytearray()
        self._next_sample = time.monotonic() + SAMPLE_SECONDS
        self._max_scratch_bytes = initial_bytes + (self._config.scratch_mb << 20)
        self._max_scratch_entries = initial_entries + _MAX_SCRATCH_ENTRIES
        self._is_importing = False
        self.import_seconds = import_seconds  # The remaining allowance.
        self.is_open = True
        self.has_loaded = False
        self.poll: Callable[[], None] | None = None  # Called while the worker is busy.
        self.answer_helper: Callable[[HelperCall], HelperReply] | None = None
        self.endless_loops: Container[Frame] = ()  # A long call is ended early in one of these.
        self.start_check(1.0, 2**20)

    def start_check(self, seconds: float, max_bytes: int) -> None:
        """Limit each following call to `seconds` of CPU time and a reply of `max_bytes`."""
        self._call_limit, self._check_limit = seconds, seconds * _CALLS_PER_CHECK
        self._max_bytes = max_bytes
        self._get_statement_limit: Callable[[StatementId, float], float] | None = None
        self._check_seconds, self._notice_count = 0.0, 0
        self.current_statement: StatementId | None = None
        self.interrupted_statements: list[StatementId] = []
        self.denial = ""  # The message of an operation that the sandbox denied during the check.
        self._monitor.reset()
        self.start_call()

    def start_load(
        self, seconds: float, max_bytes: int, get_limit: Callable[[StatementId, float], float]
    ) -> None:
        """Limit a load to `seconds`, and each statement to `get_limit(statement, elapsed)`."""
        self.start_check(seconds, max_bytes)
        self._check_limit, self._get_statement_limit = seconds, get_limit
        self.has_loaded = True

    def start_call(self) -> None:
        """Restart the clock for the time limit of one call."""
        self._call_seconds = self._call_wall_seconds = 0.0
        self._is_interrupted = False

    def request[T](self, message: Any, decoder: msgspec.msgpack.Decoder[T]) -> T:
        """Send `message` unless it is None, and return the next one. Raises WorkerTerminated."""
        try:
            if message is not None:
                kind = (
                    protocol.LOAD
                    if isinstance(message, LoadRequest | AppendRequest)
                    else protocol.MESSAGE
                )
                self._send(kind, to_bytes(message))
            while True:
                kind, data = self._read_frame()
                if kind == protocol.MESSAGE:
                    return decoder.decode(data)
                self._handle_notice(kind, data)
        except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
            raise self.reject_reply() from None
        except EOFError, ConnectionError:
            self.close()
            status = self._fork_server.wait_for_exit()
            cause = f"signal {-status}" if status < 0 else f"exit status {status}"
            raise WorkerTerminated("error", f"ended the Python process ({cause})") from None

    def reject_reply(self) -> WorkerTerminated:
        """Kill the worker, and return the error for an invalid reply."""
        return self._terminate("error", "sent the grader something that is not a valid reply")

    def report_out_of_memory(self, frames: list[Frame] | None = None) -> WorkerTerminated:
        """Kill the worker, and return the error for exceeding the memory limit in `frames`."""
        limit = self._config.memory_mb
        return self._terminate("error", f"needed more than the memory limit of {limit} MB", frames)

    def close(self) -> None:
        """Kill the worker and its child processes."""
        if self.is_open:
            self.is_open = False
            self._fork_server.kill_worker()
            self._socket.close()

    def _send(self, kind: int, data: bytes) -> None:
        remaining = memoryview(HEADER.pack(kind, len(data)) + data)
        while remaining:
            try:
                remaining = remaining[self._socket.send(remaining) :]
            except TimeoutError:
                self._check_limits(is_silent=True)

    def _read_frame(self) -> tuple[int, bytes]:
        buffer = self._buffer
        while True:
            if len(buffer) >= HEADER.size:
                kind, length = HEADER.unpack_from(buffer)
                if kind > protocol.STACK and not (
                    kind == protocol.HELPER_CALL and self.answer_helper
                ):
                    raise self.reject_reply()
                if length > self._max_bytes:
                    size = f"{self._max_bytes / 2**20:.0f} MB"
                    raise self._terminate("error", f"returned more than the size limit of {size}")
                if len(buffer) >= (end := HEADER.size + length):
                    data = bytes(memoryview(buffer)[HEADER.size : end])
                    del buffer[:end]
                    return kind, data
            try:
                chunk = self._socket.recv(65536)
            except TimeoutError:
                self._check_limits(is_silent=True)
                continue
            if not chunk:
                raise EOFError
            buffer += chunk
            if time.monotonic() >= self._next_sample:
                self._check_limits(is_silent=False)

    def _handle_notice(self, kind: int, data: bytes) -> None:
        self._notice_count += 1
        if self._notice_count > _MAX_NOTICES:
            raise self.reject_reply()
        if kind == protocol.STATEMENT_STARTED and self._get_statement_limit:
            self.current_statement = _decode_statement_id(data)
            self._call_limit = self._get_statement_limit(
                self.current_statement, self._check_seconds
            )
            self.start_call()
        elif kind == protocol.STACK and not self._get_statement_limit:
            frames = msgspec.msgpack.decode(data, type=list[Frame])
            if frames and frames[-1] in self.endless_loops:
                reason = f"is in a loop that ran past the time limit of {self._call_limit:g} s"
                raise self._terminate("timeout", reason, frames)
        elif kind == protocol.HELPER_CALL and self.answer_helper:
            try:
                reply = self.answer_helper(msgspec.msgpack.decode(data, type=HelperCall))
            except BaseException:
                self.close()  # It would wait for the reply.
                raise
            self._send(protocol.MESSAGE, to_bytes(reply))
        elif kind == protocol.DENIED:
            self.denial = msgspec.msgpack.decode(data, type=str)[:300]
        elif kind in (protocol.IMPORT_STARTED, protocol.IMPORT_ENDED):
            self._is_importing = kind == protocol.IMPORT_STARTED

    def _check_limits(self, *, is_silent: bool) -> None:
        """Charge the time since the last sample. `is_silent`: no data arrived in that time."""
        if self.poll:
            self.poll()
        usage = self._monitor.take_sample()
        self._next_sample = time.monotonic() + SAMPLE_SECONDS
        if usage.has_exited and is_silent:  # A child process may still hold the socket open.
            raise EOFError
        # Sleeping counts against the limit. Waiting for a core or the disk does not.
        seconds = max(usage.cpu_seconds, SAMPLE_SECONDS if is_silent and usage.is_sleeping else 0)
        if self._is_importing and self.import_seconds > 0:
            self.import_seconds -= max(seconds, SAMPLE_SECONDS / _WALL_TIME_FACTOR)
        else:
            self._call_seconds += seconds
            self._check_seconds += seconds
            self._call_wall_seconds += SAMPLE_SECONDS
            self._check_time()
        self._check_resources(usage)

    def _check_time(self) -> None:
        elapsed = max(self._call_seconds, self._call_wall_seconds / _WALL_TIME_FACTOR)
        if self._check_seconds > self._check_limit:
            self.current_statement = None
            scope = "loading" if self._get_statement_limit else "one check"
            limit = f"{self._check_limit:g} s for {scope}"
            raise self._terminate("timeout", f"ran past the time limit of {limit}")
        if elapsed <= self._call_limit:
            is_long = elapsed > self._call_limit * _ENDLESS_LOOP_SHARE
            if (
                is_long
                and self.endless_loops
                and not (self._get_statement_limit or self._is_interrupted)
            ):
                self._is_interrupted = True
                self._send_signal()  # The worker answers with its stack, and continues.
            return
        if not self.current_statement:
            reason = f"ran past the time limit of {self._call_limit:g} s"
            raise self._terminate("timeout", reason, self._request_stack())
        if not self._is_interrupted:
            self._is_interrupted = True
            self.interrupted_statements.append(self.current_statement)
            self._send_signal()
        elif elapsed > self._call_limit + _INTERRUPT_SECONDS:
            raise self._terminate("timeout", "ran past the time limit")

    def _check_resources(self, usage: Usage) -> None:
        max_memory = (self._config.memory_mb + _BASE_MEMORY_MB) << 20
        if usage.memory_bytes > max_memory and self._monitor.measure_unshared_memory() > max_memory:
            raise self.report_out_of_memory()
        if usage.thread_count > _MAX_THREADS:
            raise self._terminate("error", f"started more than the limit of {_MAX_THREADS} threads")
        if exceeds_quota(self._config, self._max_scratch_bytes, self._max_scratch_entries):
            limit = f"{self._config.scratch_mb} MB or {_MAX_SCRATCH_ENTRIES} files"
            raise self._terminate("error", f"wrote more than the disk limit of {limit}")

    def _send_signal(self) -> None:
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(self._pid, signal.SIGUSR1)

    def _request_stack(self) -> list[Frame]:
        """Return the loop that the worker is in, if it answers the signal."""
        if sys.platform == "win32" or self._buffer:
            return []
        with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
            self._send_signal()
            self._socket.settimeout(0.5)
            data = self._socket.recv(4096)
            if data[:1] == bytes([protocol.STACK]):
                return msgspec.msgpack.decode(data[HEADER.size :], type=list[Frame])
        return []

    def _terminate(
        self, status: Literal["error", "timeout"], reason: str, frames: list[Frame] | None = None
    ) -> WorkerTerminated:
        self.close()
        return WorkerTerminated(status, reason, frames)
