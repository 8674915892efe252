"""Running a submission's file as `python NAME.py` does: in a fork, without error recovery."""

import ast
import atexit
import builtins
import contextlib
import functools
import gc
import importlib
import linecache
import os
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import CodeType, ModuleType
from typing import IO, Any

import msgspec

from grader.analysis.dependencies import ModuleIndex
from grader.analysis.statements import PARSE_ERRORS
from grader.model.submission import SourceCell
from grader.rpc.codec import PLAIN_CODEC, from_bytes, to_bytes
from grader.rpc.protocol import OUTPUT_LIMIT, RaisedException
from grader.worker import interpreter
from grader.worker.channel import Channel
from grader.worker.directory_snapshot import DirectorySnapshot
from grader.worker.figures import capture_figures
from grader.worker.loader import SubmissionFinder
from grader.worker.process_state import seed_generators
from grader.worker.prompts import record_prompts
from grader.worker.student_tests import run_tests
from grader.worker.workspace import Workspace

_MODULES_WITH_EFFECTS = {"this", "antigravity", "__hello__", "__phello__", "__main__"}
_DEFAULT_RECURSION_LIMIT = 1000


class ProgramRunner:
    """Runs the program of `index`, which is at `file` in `workspace`, under the name `name`.

    Tracebacks show source lines only if `quotes_source`: a reference's output is distributed.
    """

    def __init__(
        self,
        channel: Channel,
        workspace: Workspace,
        finder: SubmissionFinder,
        index: ModuleIndex,
        file: str,
        name: str,
        *,
        quotes_source: bool,
    ) -> None:
        self._channel, self._workspace, self._finder = channel, workspace, finder
        self._index, self._file, self._name = index, file, name
        self._path = workspace.get_path(file)
        self._snapshot = DirectorySnapshot(workspace.root)
        self._directory = workspace.directory
        self._code: list[CodeType] | None = None
        self._is_prepared, self._quotes_source = False, quotes_source

    def get_operations(
        self, describe_exception: Callable[[BaseException], RaisedException]
    ) -> dict[str, Callable[..., Any]]:
        """Return the operations on the program, which report errors with `describe_exception`."""
        operations: dict[str, Callable[..., Any]] = {
            "run_program": self._run_program,
            "draw_program": self._draw_program,
            "run_tests": self._run_tests,
        }
        return {
            name: functools.partial(run, describe_exception) for name, run in operations.items()
        }

    def _run_program(
        self,
        describe_exception: Callable[[BaseException], RaisedException],
        _target: None,
        stdin: bytes,
        args: tuple[str, ...],
        files: tuple[tuple[str, bytes], ...],
    ) -> tuple[Any, ...]:
        """Return stdout, stderr, the exit code, written files, prompts and the exception."""

        def run_script() -> tuple[int, Any]:
            with record_prompts(interpreter.get_output_offset) as spans:
                exit_code, error = self._execute_main(args, describe_exception)
            return exit_code, (spans, to_bytes(error) if error else b"")

        stdout, stderr, exit_code, written, report = self.run_isolated(run_script, stdin, files)
        spans, error = report or ((), b"")
        return stdout, stderr, exit_code, written, tuple(map(tuple, spans)), error

    def _draw_program(
        self,
        describe_exception: Callable[[BaseException], RaisedException],
        _target: None,
        render: bool,
    ) -> tuple[Any, bytes]:
        """Return the descriptions of the figures that the program draws, and its exception."""
        pyplot = importlib.import_module("matplotlib.pyplot")

        def draw() -> tuple[int, Any]:
            namespace, raised = self.create_main_module(()), None
            with capture_figures(render=render) as (_, descriptions):
                for cell in self._index.program.cells:
                    try:
                        exec(self._compile_cell(cell), namespace)
                    except SystemExit:
                        pass
                    except Exception as error:  # The other cells of a notebook still run.
                        raised = raised or self._describe_crash(error, describe_exception)
                    pyplot.close("all")
            if raised and not self._index.program.notebook:
                descriptions.clear()
            error_data = to_bytes(raised) if raised and not descriptions else b""
            return 0, PLAIN_CODEC.pack((tuple(descriptions), error_data))

        report = self.run_isolated(draw)[-1]
        return PLAIN_CODEC.unpack(report) if report else ((), b"")

    def _run_tests(
        self,
        describe_exception: Callable[[BaseException], RaisedException],
        _target: None,
        *arguments: Any,
    ) -> tuple[Any, ...]:
        """Return the program's passed and failed pytest tests, and the exception of its import."""
        importlib.import_module("pytest")

        def test() -> tuple[int, Any]:
            passed, failed, error = run_tests(self._path, *arguments)
            data = to_bytes(self._describe_crash(error, describe_exception)) if error else b""
            return 0, PLAIN_CODEC.pack((passed, failed, data))

        report = self.run_isolated(test)[-1]
        return PLAIN_CODEC.unpack(report) if report else ((), (), b"")

    def run_isolated(
        self,
        function: Callable[[], tuple[int, Any]],
        stdin: bytes = b"",
        files: tuple[tuple[str, bytes], ...] = (),
    ) -> tuple[bytes, bytes, int, tuple[tuple[str, bytes], ...], Any]:
        """Call `function` in a fork that has `stdin` and `files`, and undo its changes to files.

        `function` returns an exit code and a report. Returns stdout, stderr, the exit code, the
        written files and the report, which is None if the process ended early.
        """
        if not self._is_prepared:
            self._is_prepared = True
            self._prepare_process()
        self._snapshot.update()
        paths = {os.path.join(self._directory, *name.split("/")): data for name, data in files}
        given = self._snapshot.write_files(paths)
        with contextlib.ExitStack() as stack:
            directory = os.path.dirname(self._workspace.root)
            streams = [stack.enter_context(tempfile.TemporaryFile(dir=directory)) for _ in range(4)]
            streams[0].write(stdin)
            streams[0].seek(0)
            exit_code = self._call_in_fork(function, streams)
            stdout, stderr, report = map(_read_stream, streams[1:])
        written = tuple(
            (os.path.relpath(path, self._directory).replace(os.sep, "/"), content)
            for path, content in self._snapshot.restore(given).items()
        )
        stderr = stderr.replace(os.fsencode(self._directory + os.sep), b"")[-OUTPUT_LIMIT:]
        return stdout, stderr, exit_code, written, from_bytes(report) if report else None

    def _prepare_process(self) -> None:
        """Import the libraries that the program names, so that not every fork has to."""
        own = {name.partition(".")[0] for name in os.listdir(self._directory)}
        self._finder.locations |= self._finder.files_by_path
        names = []
        for statement in self._index.statements:
            if isinstance(node := statement.node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.append(node.module)
        with self._finder.disable():
            for name in names:
                if name.partition(".")[0] not in own | _MODULES_WITH_EFFECTS:
                    with contextlib.suppress(Exception):  # The program will raise it again.
                        importlib.import_module(name)
        for cell in self._index.program.cells:
            filename = self._get_filename(cell.location)
            lines = f"{cell.text}\n".splitlines(keepends=True)
            linecache.cache[filename] = (len(cell.text), None, lines, filename)
            self._finder.locations[filename] = cell.location
        with contextlib.suppress(*PARSE_ERRORS, Warning), warnings.catch_warnings(action="error"):
            self._code = self._compile_cells()  # A fork repeats a compilation that has a message.

    def _get_filename(self, location: str) -> str:
        return self._path if location == self._file else location

    def _compile_cells(self) -> list[CodeType]:
        return list(map(self._compile_cell, self._index.program.cells))

    def _compile_cell(self, cell: SourceCell) -> CodeType:
        return compile(cell.text, self._get_filename(cell.location), "exec", dont_inherit=True)

    def _call_in_fork(self, function: Callable[[], tuple[int, Any]], streams: list[Any]) -> int:
        try:
            pid = os.fork()
        except AttributeError, OSError:  # Windows, or a sandbox without a broker.
            with interpreter.restore_interpreter():
                return self._call_redirected(function, streams)
        if pid:
            return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        exit_code = 1
        try:
            self._channel.owner_pid = os.getpid()  # For the notices of imports and denials.
            atexit._clear()
            exit_code = self._call_redirected(function, streams)
        finally:
            os._exit(exit_code)

    def _call_redirected(
        self, function: Callable[[], tuple[int, Any]], streams: list[IO[bytes]]
    ) -> int:
        gc.freeze()  # Shutting down then visits only the program's own objects.
        for descriptor, name in enumerate(interpreter.STREAM_NAMES):
            os.dup2(streams[descriptor].fileno(), descriptor)
            stream = interpreter.open_standard_stream(descriptor)
            vars(sys).update({name: stream, f"__{name}__": stream})
        seed_generators()
        pid, sys.dont_write_bytecode = os.getpid(), True
        with self._finder.disable():
            self._finder.prepare_script(self._directory)
            exit_code, report = function()
        if os.getpid() != pid:  # A process that the program forked.
            os._exit(exit_code)
        with contextlib.suppress(OSError):  # The program may have closed the descriptor.
            streams[3].write(to_bytes(report))
            streams[3].flush()
        return exit_code

    def _execute_main(
        self, args: tuple[str, ...], describe_exception: Callable[[BaseException], RaisedException]
    ) -> tuple[int, RaisedException | None]:
        """Execute the program as `__main__`, and shut down as the interpreter does."""
        known_modules = set(sys.modules) - {"__main__"}
        for filename in () if self._quotes_source else self._finder.locations:
            linecache.cache[filename] = (0, None, [], filename)
        exit_code, raised = 0, None
        try:
            namespace = self.create_main_module(args)
            sys.setrecursionlimit(_DEFAULT_RECURSION_LIMIT + interpreter.measure_stack_depth())
            for code in self._code or self._compile_cells():
                exec(code, namespace)
        except SystemExit as error:
            exit_code = interpreter.get_exit_code(error)
        except BaseException as error:
            exit_code, raised = 1, self._describe_crash(error, describe_exception)
            with contextlib.suppress(Exception):
                sys.excepthook(
                    type(error), interpreter.remove_runner_frames(error), error.__traceback__
                )
        namespace = {}
        return exit_code if interpreter.finalize_interpreter(known_modules) else 120, raised

    def create_main_module(self, args: tuple[str, ...]) -> dict[str, Any]:
        """Replace `__main__` and `sys.argv`, and return the namespace of the new module."""
        module = sys.modules["__main__"] = ModuleType("__main__")
        loader = SourceFileLoader("__main__", self._path)
        vars(module).update(__file__=self._path, __loader__=loader, __builtins__=builtins)
        sys.argv = [self._name, *args]
        return vars(module)

    def _describe_crash(
        self, error: BaseException, describe_exception: Callable[[BaseException], RaisedException]
    ) -> RaisedException:
        if isinstance(error, MemoryError):
            traceback.clear_frames(error.__traceback__)
        raised = describe_exception(error)
        if type(error) is EOFError:
            raised.message = "the program asked for more input than it was given"
        if isinstance(error, SyntaxError) and error.filename in self._finder.locations:
            frames = [(self._finder.locations[error.filename], error.lineno or 1)]
            return msgspec.structs.replace(raised, message=error.msg, frames=frames, values=[])
        return raised


def _read_stream(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    return stream.read()
