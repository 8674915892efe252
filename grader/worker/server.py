"""The worker's request loop, and how each check gets a freshly loaded module.

There are three equivalent ways, of which the cheapest applicable one is used:
- A module that only declares names is imported again, if no check has changed the process. If it
  has no mutable state at all, it is kept.
- Any other module is imported once, and each check runs in a fork of this process.
- If a fork would not duplicate the state, as with threads, the judge replaces the worker.
"""

import errno
import functools
import os
import signal
import socket
import sys
import time
import traceback
from types import CodeType, FrameType, ModuleType

from grader.analysis.bans import find_met_requirements, find_violations
from grader.analysis.dependencies import DependencyGraph, ModuleIndex
from grader.analysis.programs import get_program_name
from grader.analysis.source_notes import explain_missing_name, find_source_notes
from grader.rpc import protocol
from grader.rpc.protocol import (
    AnalyzeRequest,
    AppendRequest,
    CallRequest,
    LoadFailure,
    LoadRequest,
    LoadResponse,
    NameAnalysis,
    NotebookStop,
    ScreenRequest,
    SourceAnalysis,
    TraceRequest,
    WorkerConfig,
)
from grader.worker.candidates import CandidateRunner
from grader.worker.channel import Channel
from grader.worker.figures import draw_call
from grader.worker.import_timer import ImportTimer
from grader.worker.loaded_module import LoadedModule
from grader.worker.loader import SubmissionFinder
from grader.worker.operations import OperationHandler
from grader.worker.process_state import (
    ForkPoint,
    ModuleSnapshot,
    ProcessSnapshot,
    has_children,
    seed_generators,
)
from grader.worker.programs import ProgramRunner
from grader.worker.prompts import call_with_input
from grader.worker.recovery import ErrorRecovery, StatementTimeout
from grader.worker.streams import Streams
from grader.worker.substitutes import substitute_helpers
from grader.worker.synchronizers import NotebookFileTree
from grader.worker.workspace import Workspace

_MAX_REIMPORT_SECONDS = 0.005  # Above this CPU time, a fork is cheaper.
_MONITORING_TOOL_ID = 4


class Server:
    """Serves the submission of `request` until the judge closes the channel."""

    def __init__(self, channel: Channel, config: WorkerConfig, request: AnalyzeRequest) -> None:
        self._channel, self._request = channel, request
        self._submission, self._scratch_directory = request.submission, config.scratch_directory
        self._graded_names = [name for names in request.graded_names.values() for name in names]
        self._graph = DependencyGraph(self._submission)
        self._workspace = Workspace(config, self._submission)
        self._recovery = ErrorRecovery(self._graph, channel, self._workspace.root)
        timer = ImportTimer(channel, self._watch_module)
        self._finder = SubmissionFinder(
            self._graph, list(request.graded_names), self._workspace, self._recovery, timer
        )
        self._loaded: LoadedModule | None = None
        self._loaded_file = ""
        self._current: LoadedModule | None = None  # Empty if the load of this check is deferred.
        self._programs: dict[tuple[str, ModuleIndex], ProgramRunner] = {}
        self._stop: NotebookStop | None = None
        self._initial_files: NotebookFileTree | None = None
        self._imported_files: set[str] = set()
        self._changed_files: set[str] = set()
        self._failures: list[LoadFailure] = []
        self._snapshot: ProcessSnapshot | None = None  # Set while importing again is possible.
        self._reusable: tuple[str, ModuleType, ModuleSnapshot] | None = None
        self._fork_point: ForkPoint | None = None
        self._candidates: CandidateRunner | None = None
        self._is_fork = self._is_loading = self._has_reported_denial = False

    def serve(self) -> None:
        """Send the analysis, then answer requests."""
        self._channel.send(self._analyze_source())
        if sys.platform != "win32":
            signal.signal(signal.SIGUSR1, self._handle_timeout)
        sys.monitoring.use_tool_id(_MONITORING_TOOL_ID, "grader")
        raise_event = sys.monitoring.events.RAISE
        sys.monitoring.register_callback(_MONITORING_TOOL_ID, raise_event, self._report_denial)
        sys.monitoring.set_events(_MONITORING_TOOL_ID, raise_event)
        handler = None

        def answer(request: bytes) -> bytes:
            assert handler
            return handler.answer_batch([request])[0][0]

        while not (self._is_fork and self._channel.is_load_next()):
            match self._channel.receive():
                case CallRequest(requests) if handler:
                    if self._candidates:
                        self._candidates.allow_calls(len(requests))
                    self._channel.send(handler.answer_batch(requests))
                case TraceRequest() as trace if self._candidates:
                    self._channel.send(self._candidates.trace_cases(trace, answer))
                case ScreenRequest() as screen if self._candidates:
                    self._channel.send(self._candidates.screen_candidates(screen, answer))
                case LoadRequest() as request:
                    handler = self._start_check(request)
                case AppendRequest(file, cells):
                    self._graph.append_cells(file, cells)
                    self._changed_files.update([file] if cells else [])
                    self._channel.send(self._analyze_source())
        os._exit(0)

    def _analyze_source(self) -> SourceAnalysis:
        request, analysis = self._request, SourceAnalysis({}, [])
        for exercise in request.exercises:
            if file := self._submission.exercises.get(exercise):
                names, stub = request.graded_names[exercise], "\n".join(request.stubs.values())
                unique = [] if exercise in request.notebooks else names
                notes = find_source_notes(self._graph.get_index(file), unique, self._graded_names)
                analysis.notes += [
                    note.encode(errors="backslashreplace").decode() for note in notes
                ]
                for name in names:
                    statements = self._graph.find_dependencies(file, [name])
                    bound = {other for s in statements for other in s.names.binds} - {name}
                    analysis.names[name] = NameAnalysis(
                        [other for other in self._graded_names if other in bound],
                        find_violations(statements, request.bans, stub) if request.bans else {},
                        find_met_requirements(statements, request.requirements, stub),
                    )
        return analysis

    def _start_check(self, request: LoadRequest) -> OperationHandler | None:
        """Answer `request`. In a process that forks, return after the child has exited."""
        file = self._submission.exercises[request.exercise]
        if self._candidates:
            self._candidates.close()
            self._candidates = None
        if request.is_deferred:
            return self._start_deferred_check(request, file)
        if self._loaded and not (self._can_reach(request.stop) and self._restore_state(file)):
            self._channel.send(LoadResponse(is_fresh=False))
            return None
        if self._changed_files or not self._fork_point or request.stop != self._stop:
            self._load_module(request, file)
        if self._fork_point and not self._fork_for_check(self._fork_point):
            return None
        assert self._loaded
        self._has_reported_denial = False
        self._loaded.explain_errors = self._request.explain_errors and not request.patch
        if request.patch:
            finder = self._finder
            self._candidates = CandidateRunner(request.patch, finder.modules, finder.locations)
        module = self._loaded.module
        substitute_helpers(self._channel, self._finder.modules, module, request.substitutes)
        self._channel.send(
            LoadResponse(True, self._failures, self._loaded.list_callables(), bool(self._snapshot))
        )
        return self._create_handler(self._loaded, request)

    def _start_deferred_check(self, request: LoadRequest, file: str) -> OperationHandler | None:
        """Answer `request` without loading. A program must not inherit the effects of a load."""
        is_fresh = not self._loaded and self._workspace.enter_directory(file)
        self._channel.send(LoadResponse(is_fresh))
        self._has_reported_denial = False
        module, locations = ModuleType(request.exercise), self._finder.locations
        empty = LoadedModule(module, Streams(), self._recovery, locations, str)
        empty.explain_errors = self._request.explain_errors
        return self._create_handler(empty, request) if is_fresh else None

    def _create_handler(self, loaded: LoadedModule, request: LoadRequest) -> OperationHandler:
        self._current, name = loaded, get_program_name(request.exercise)
        loaded.operations["call_with_input"] = functools.partial(call_with_input, loaded.streams)
        loaded.operations["draw_call"] = draw_call
        if name in self._graded_names:
            file = self._submission.exercises[request.exercise]
            if (key := (name, self._graph.get_index(file))) not in self._programs:
                parts = self._channel, self._workspace, self._finder
                self._programs[key] = ProgramRunner(
                    *parts, key[1], file, name, quotes_source=self._request.explain_errors
                )
            loaded.operations |= self._programs[key].get_operations(loaded.describe_exception)
        return OperationHandler(self._channel, loaded, self._scratch_directory, pure=request.pure)

    def _can_reach(self, stop: NotebookStop | None) -> bool:
        """Return whether loading up to `stop` needs no executed cell to be undone."""
        if not (self._fork_point and stop):
            return True
        previous = self._stop
        return bool(
            previous
            and previous.prologue == stop.prologue
            and previous.cell_count <= stop.cell_count
        )

    def _restore_state(self, file: str) -> bool:
        """Undo the effects of the last check. Return False if that is not possible."""
        if self._fork_point:
            is_reusable = {file, *self._changed_files} == {self._loaded_file} and not has_children()
        else:
            is_reusable = bool(self._snapshot and self._snapshot.is_unchanged())
        workspace = self._workspace
        return is_reusable and workspace.enter_directory(file) and workspace.restore_state()

    def _load_module(self, request: LoadRequest, file: str) -> None:
        is_first_load = self._loaded is None
        self._workspace.enter_directory(file)
        if request.stop and is_first_load:
            self._initial_files = NotebookFileTree(self._scratch_directory)
        self._stop = request.stop
        self._finder.stops = {file: request.stop} if request.stop else {}
        self._recovery.stop = request.stop
        start, self._is_loading = time.thread_time(), True
        if self._fork_point and self._loaded:
            self._fork_point.restore()
            streams = self._loaded.streams
            module = self._finder.execute_new_cells(file, self._loaded.module)
        else:
            self._recovery.reset(dict(request.skipped))
            streams = Streams()
            seed_generators()
            module = self._import_exercise(request)
        self._imported_files -= self._changed_files
        self._changed_files.clear()
        self._is_loading = False
        # The first import also parses, compiles and imports libraries.
        is_slow = (
            file in self._imported_files and time.thread_time() - start > _MAX_REIMPORT_SECONDS
        )
        self._imported_files.add(file)
        streams.take_output()

        def explain(name: str) -> str:
            hint = explain_missing_name(self._graph.get_index(file), name, self._graded_names)
            return f"{name} is not defined in {file}. {hint}".strip()

        self._loaded = LoadedModule(
            module, streams, self._recovery, self._finder.locations, explain
        )
        self._loaded.initial_files = self._initial_files if request.stop else None
        self._loaded_file = file
        self._failures = self._recovery.list_failures(file, self._graded_names)
        has_timeout = any(failure.kind == "timeout" for failure in self._failures)
        if self._finder.is_declarative and not (is_slow or has_timeout):
            self._snapshot = self._snapshot or ProcessSnapshot()
            for value in list(vars(module).values()):
                self._snapshot.add_module(value)
        else:
            fork_point = ForkPoint(self._channel.socket.fileno())
            self._snapshot, self._fork_point = None, fork_point if fork_point.is_usable else None
        if is_first_load or not self._snapshot:
            self._workspace.save_state()

    def _import_exercise(self, request: LoadRequest) -> ModuleType:
        """Return a fresh module, which is the previous one if nothing in it can have changed."""
        previous, self._reusable = self._reusable, None
        is_plain = not (request.patch or request.substitutes or request.stop or request.skipped)
        is_same = previous and previous[0] == request.exercise and not self._changed_files
        if is_plain and is_same and not self._failures and previous and previous[2].is_unchanged():
            self._reusable = previous
            return previous[1]
        module = self._finder.import_exercise(request.exercise)
        if is_plain and self._finder.is_declarative:
            self._reusable = request.exercise, module, ModuleSnapshot(self._finder.modules.values())
        return module

    def _fork_for_check(self, fork_point: ForkPoint) -> bool:
        """Return True in the process that runs the check, and False once that has exited."""
        if sys.platform == "win32":
            return True
        try:
            pid = os.fork()
        except OSError:  # No broker permits it. The judge replaces this worker after the check.
            self._fork_point = None
            return True
        if pid == 0:
            self._is_fork, self._channel.owner_pid = True, os.getpid()
            fork_point.restore()
            return True
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        try:
            exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        except ChildProcessError:  # The student's code ignores SIGCHLD.
            exit_code = 0
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGUSR1])
        if not self._channel.is_load_next(socket.MSG_DONTWAIT):  # The check ended its process.
            if exit_code < 0:
                signal.raise_signal(-exit_code)
            os._exit(exit_code)
        return False

    def _watch_module(self, module: object) -> None:
        if self._snapshot:
            self._snapshot.add_module(module)

    def _handle_timeout(self, _signal: int, frame: FrameType | None) -> None:
        if os.getpid() != self._channel.owner_pid:
            return
        if self._is_loading:
            raise StatementTimeout
        if self._current and (frames := self._current.select_frames(traceback.walk_stack(frame))):
            stack = [(frame.f_code, line) for frame, line in reversed(frames)]
            self._channel.send(self._finder.find_enclosing_loop(stack), protocol.STACK)

    def _report_denial(self, code: CodeType, _offset: int, error: BaseException | None) -> None:
        """Report the first denial that reaches the student's code, even if it is caught there."""
        if not isinstance(error, OSError) or code.co_filename not in self._finder.locations:
            return
        for _ in range(10):  # Libraries wrap the original exception.
            is_denied = getattr(error, "errno", None) in (errno.EPERM, errno.EACCES)
            if error and (is_denied or isinstance(error, socket.gaierror)):
                if not (self._has_reported_denial or self._is_loading):
                    self._has_reported_denial = True
                    self._channel.send(self._recovery.format_message(error), protocol.DENIED)
                return
            error = error and (error.__cause__ or error.__context__)
