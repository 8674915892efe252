"""One submission in a worker, which is replaced when it exceeds a limit or cannot be reused."""

import contextlib
import copy
import functools
from collections.abc import Callable, Hashable

from msgspec.msgpack import Decoder

from grader.analysis.programs import get_program_name
from grader.errors import GraderError
from grader.model.submission import Submission
from grader.rpc.codec import to_bytes
from grader.rpc.protocol import (
    PROGRAM_OPERATIONS,
    AnalyzeRequest,
    AppendRequest,
    CallRequest,
    Frame,
    HelperCall,
    HelperReply,
    LoadFailure,
    LoadRequest,
    LoadResponse,
    NotebookStop,
    Patch,
    SourceAnalysis,
    StatementId,
)
from grader.sandbox.connection import IMPORT_SECONDS, SAMPLE_SECONDS, Connection
from grader.sandbox.errors import WorkerTerminated
from grader.sandbox.fork_server import ForkServer
lazy from grader.analysis.dependencies import ModuleIndex

_LAYERS = Decoder(list[str])
_ANALYSIS = Decoder(SourceAnalysis)
_LOAD_RESPONSE = Decoder(LoadResponse)
_REPLIES = Decoder(list[tuple[bytes, str]])
# A request is a list of four items, of which the first is its operation.
_PROGRAM_PREFIXES = tuple(to_bytes([name, 0, 0, 0])[:-3] for name in PROGRAM_OPERATIONS)
_ANALYSIS_SECONDS = 20
_ANALYSIS_BYTES = 2**24
_MAX_SKIPPED_STATEMENTS = 20
_LOAD_TIMEOUTS_PER_LOAD = 2  # After so many, each further statement gets the shortest limit.

type SlowStatements = dict[Hashable, float]  # Statement -> the longest limit that it exceeded.


class WorkerClient:
    """The judge's interface to the submission of `request`.

    With `slow_statements`, which may be shared between versions of a submission, an unchanged
    statement is not waited for again. With `extended`, statements get the long limit at once.
    """

    def __init__(
        self,
        fork_server: ForkServer,
        request: AnalyzeRequest,
        *,
        slow_statements: SlowStatements | None = None,
        extended: bool = False,
    ) -> None:
        self.submission = request.submission
        self.layers: list[str] = []  # The confinement in force.
        self.load_failures: dict[str, list[LoadFailure]] = {}  # By graded file.
        self.callables: dict[str, bool] = {}  # See LoadResponse.
        self.loads_cheaply = True  # As far as is known.
        self.config = fork_server.config
        self.version = 0  # Increased when the same check could give another result.
        self.saw_secrets = False  # Set before private cases. Then no reply may reach the student.
        self.patch: Patch | None = None  # Applied after each load, during fault localization.
        # For follow-through credit: the helpers to replace after each load, and what answers them.
        self.substitutes: list[tuple[str, str, bool]] = []
        self.answer_helper: Callable[[HelperCall], HelperReply] | None = None
        self.poll: Callable[[], None] | None = None  # Called often. It may raise, to cancel.
        # If a set, it collects the `while` loops that time out, and they are not waited for again.
        self.endless_loops: set[Frame] | None = None
        self.fork_server, self._request, self.limits = fork_server, request, fork_server.limits
        self._connection: Connection | None = None
        self._is_tainted = False  # Whether the current process has received a private case.
        self._analysis: SourceAnalysis | WorkerTerminated | None = None
        self._is_shared = slow_statements is not None
        self._indexes: dict[str, ModuleIndex] = {}
        self._slow_statements = {} if slow_statements is None else slow_statements
        self._extended_files = set(self.submission.exercises.values() if extended else ())
        self._skipped: dict[StatementId, WorkerTerminated] = {}
        self._unloadable: dict[str, WorkerTerminated] = {}
        self._deferred_load: Callable[[], None] | None = None

    @property
    def is_ready(self) -> bool:
        return self._connection is not None and self._connection.is_open

    @property
    def connection(self) -> Connection:
        if self._connection is None or not self.is_ready:
            self._connection = self._connect()
        return self._connection

    @property
    def analysis(self) -> SourceAnalysis | WorkerTerminated:
        """The analysis of the source, or the limit that the analysis exceeded."""
        if self._analysis is None:
            try:
                self._connection = self._connect()
            except WorkerTerminated as error:
                self._analysis = error
        assert self._analysis is not None
        return self._analysis

    @property
    def mirror_directory(self) -> str:
        """Where the judge may copy the worker's files. Both paths have the same length."""
        return self.config.scratch_directory.removesuffix("scratch") + "testing"

    @property
    def denial(self) -> str:
        """The message of an operation that the sandbox denied during the last check."""
        return self._connection.denial if self._connection else ""

    def start_check(
        self,
        exercise: str,
        *,
        pure: bool,
        seconds: float,
        max_bytes: int,
        stop: NotebookStop | None = None,
    ) -> None:
        """Load `exercise` afresh, up to `stop`. Calls may take `seconds` and return `max_bytes`.

        A program is loaded only when a check uses one of its names, because it may wait for input.
        """
        is_program = get_program_name(exercise) in self._request.graded_names.get(exercise, ())
        load = functools.partial(self._start_check, exercise, pure, seconds, max_bytes, stop)
        self._deferred_load = load if is_program and not self.patch else None
        load(is_deferred=bool(self._deferred_load))

    def complete_load(self) -> None:
        """Load the module of the current check, if `start_check` has deferred that."""
        if load := self._deferred_load:
            self._deferred_load = None
            load()

    def _start_check(
        self,
        exercise: str,
        pure: bool,
        seconds: float,
        max_bytes: int,
        stop: NotebookStop | None,
        is_deferred: bool = False,
    ) -> None:
        file = self.submission.exercises[exercise]
        if self.poll:
            self.poll()
        attempts = 3  # A program may run although it cannot be imported.
        while file not in self._unloadable or (is_deferred and attempts):
            attempts -= 1
            is_new = not self.is_ready or not self.connection.has_loaded
            response = self._load(exercise, stop, pure=pure, is_new=is_new, is_deferred=is_deferred)
            if response is None:
                continue
            # Failures are shown to the student, so only an untainted process may report them.
            known = self.load_failures.get(file)
            is_unreported = (stop or known is None) and len(response.failures) > len(known or ())
            if response.is_fresh and not (self._is_tainted and is_unreported):
                if not is_deferred:
                    self.load_failures[file] = response.failures if is_unreported else known or []
                self.callables, self.loads_cheaply = response.callables, response.is_cheap
                self.connection.start_check(seconds, max_bytes)
                return
            if is_new:
                raise self.connection.reject_reply()
            self.close()
        raise self._unloadable[file]

    def append_cells(self, submission: Submission, file: str) -> bool:
        """Switch to `submission` if it only adds cells to the notebook `file`, and return True."""
        old, cells = self.submission.programs[file], submission.programs[file].cells
        previous = copy.replace(submission, programs=submission.programs | {file: old})
        if previous != self.submission or cells[: len(old.cells)] != old.cells or self._unloadable:
            return False
        self.submission, self._request = (
            submission,
            copy.replace(self._request, submission=submission),
        )
        self._analysis, self._indexes, self.load_failures = None, {}, {}
        self.version += 1
        if self.is_ready:
            self.connection.start_check(_ANALYSIS_SECONDS, _ANALYSIS_BYTES)
            with contextlib.suppress(WorkerTerminated):
                request = AppendRequest(file, cells[len(old.cells) :])
                self._analysis = self.connection.request(request, _ANALYSIS)
        return True

    def extend_load_limit(self, exercise: str) -> bool:
        """Give the statements of `exercise` the long limit. Return False if they have it."""
        file = self.submission.exercises[exercise]
        if file in self._extended_files:
            return False
        self.close()
        self.version += 1
        self._extended_files.add(file)
        self.load_failures.pop(file, None)
        self._skipped = {key: e for key, e in self._skipped.items() if e.status != "timeout"}
        return True

    def get_load_failures(self, exercise: str) -> list[LoadFailure]:
        """Return the top-level statements that failed when `exercise` was loaded."""
        file = self.submission.exercises.get(exercise, "")
        if error := self._unloadable.get(file):
            names = self._request.graded_names.get(exercise, [])
            return [LoadFailure("environment", f"{file}: it {error.reason}", names)]
        return self.load_failures.get(file, [])

    def call(self, requests: list[bytes], *, resume: bool = False) -> list[tuple[bytes, str]]:
        """Return the reply and the output for one or more of the first `requests`."""
        is_deferred = self._deferred_load and not resume
        if is_deferred and not all(request.startswith(_PROGRAM_PREFIXES) for request in requests):
            self.complete_load()
        connection = self._connection
        assert connection is not None
        self._is_tainted |= self.saw_secrets
        connection.endless_loops = self.endless_loops or ()
        if not resume:
            connection.start_call()
        try:
            replies = connection.request(CallRequest(requests), _REPLIES)
        except WorkerTerminated as error:
            if error.status == "timeout" and self.endless_loops is not None:
                self.endless_loops.update(filter(self._is_while_loop, error.frames))
            raise
        if not 1 <= len(replies) <= len(requests):
            raise connection.reject_reply()
        return replies

    def forget_secrets(self) -> None:
        """Replace the worker if it has received a private case."""
        self.saw_secrets = False
        if self._is_tainted:
            self.close()

    def close(self) -> None:
        """Kill the worker. A later check starts a new one."""
        if self._connection is not None:
            self._connection.close()

    def _load(
        self,
        exercise: str,
        stop: NotebookStop | None,
        *,
        pure: bool,
        is_new: bool,
        is_deferred: bool,
    ) -> LoadResponse | None:
        """Return None if the worker was terminated, and the load should be tried again."""
        file, timeout = self.submission.exercises[exercise], self.limits.load_timeout_seconds
        limit = self.limits.seconds
        limit = max(limit, timeout) if file in self._extended_files else limit

        def get_limit(statement: StatementId, elapsed: float) -> float:
            slow = self._slow_statements
            is_slow = slow and slow.get(self._get_key(statement), 0) >= limit
            is_late = elapsed > _LOAD_TIMEOUTS_PER_LOAD * max(limit, timeout)
            return min(limit, SAMPLE_SECONDS) if is_slow or is_late else limit

        connection = self.connection
        connection.answer_helper = self.answer_helper
        total_limit = (_LOAD_TIMEOUTS_PER_LOAD + 1) * max(limit, timeout)
        connection.start_load(total_limit, _ANALYSIS_BYTES, get_limit)
        skipped = [(key, f"it {error.reason}") for key, error in self._skipped.items()]
        try:
            request = LoadRequest(
                exercise, pure, skipped, self.patch, self.substitutes, is_deferred, stop
            )
            return connection.request(request, _LOAD_RESPONSE)
        except WorkerTerminated as error:
            if self._is_tainted or not is_new:
                return None  # An earlier check may have damaged the process.
            statement = connection.current_statement
            is_repeated = statement in self._skipped or len(skipped) >= _MAX_SKIPPED_STATEMENTS
            if statement and not is_repeated:
                self._skipped[statement] = error
            else:
                self._unloadable[file] = error
            return None
        finally:
            for interrupted in [] if self._is_tainted else connection.interrupted_statements:
                key = self._get_key(interrupted)
                self._slow_statements[key] = max(limit, self._slow_statements.get(key, 0))

    def _is_while_loop(self, frame: Frame) -> bool:
        location, line = frame
        cells = (cell for program in self.submission.programs.values() for cell in program.cells)
        lines = next((cell.text.split("\n") for cell in cells if cell.location == location), [])
        return 0 < line <= len(lines) and lines[line - 1].lstrip().startswith("while")

    def _get_key(self, statement: StatementId) -> Hashable:
        """Return what identifies `statement` in this or, if shared, in another version."""
        file, index = statement
        if not (self._is_shared and file in self.submission.programs):
            return statement
        module = self._indexes.setdefault(file, ModuleIndex(self.submission.programs[file]))
        own = module.statements[index : index + 1]
        # An edit to a function that the statement calls may have ended the endless loop.
        used = module.find_dependencies(name for s in own for name in s.names.reads)
        return frozenset(s.text for s in own + used)

    def _connect(self) -> Connection:
        # A worker can only claim to be importing, so one that used up the time gets no more.
        is_spent = self._connection is not None and self._connection.import_seconds <= 0
        files, support = self.submission.files, self.fork_server.support_size
        connection = Connection(
            self.fork_server,
            0 if is_spent else IMPORT_SECONDS,
            sum(map(len, files.values())) + support[0],
            2 * sum(path.count("/") + 1 for path in files) + support[1],
        )
        self._is_tainted, self._connection = False, connection
        connection.poll = self.poll
        connection.start_check(_ANALYSIS_SECONDS, _ANALYSIS_BYTES)
        try:
            self.layers = connection.request(None, _LAYERS)
        except WorkerTerminated as error:  # Before it has received any student code.
            raise GraderError(f"A worker could not start: it {error.reason}.") from None
        if missing := set(self.fork_server.required_layers) - set(self.layers):
            connection.close()
            raise GraderError(f"A worker started without {' and '.join(sorted(missing))}.")
        # A replacement does not repeat the analysis.
        request = copy.replace(self._request, exercises=[]) if self._analysis else self._request
        analysis = connection.request(request, _ANALYSIS)
        self._analysis = self._analysis or analysis
        return connection
