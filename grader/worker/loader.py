"""Importing a submission with the standard import system, plus recovery from top-level errors."""

import ast
import builtins
import contextlib
import importlib
import inspect
import linecache
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import PurePosixPath
from types import CodeType, ModuleType
from typing import Any

from grader.analysis.dependencies import DependencyGraph, is_declaration
from grader.analysis.statements import IMPORTS, Statement, split_cell
from grader.rpc.protocol import NotebookStop, StatementId
from grader.worker.compiler import FAIL_HOOK, START_HOOK, compile_cell
from grader.worker.import_timer import ImportTimer
from grader.worker.otter_stub import OtterLoader
from grader.worker.recovery import ErrorRecovery, StatementTimeout, UnavailableNameError
from grader.worker.workspace import Workspace

# Python imports these before it reads a script, so no file of a submission can shadow them.
_STARTUP_MODULES = {"__main__", "encodings", "site", "os", "abc", "stat", "codecs", "io", "time"}

type _CompiledCell = tuple[CodeType, dict[StatementId, Statement]]


class SubmissionFinder:
    """A meta path finder for the modules of a submission."""

    def __init__(
        self,
        graph: DependencyGraph,
        exercises: Sequence[str],
        workspace: Workspace,
        recovery: ErrorRecovery,
        import_timer: ImportTimer,
    ) -> None:
        self._graph, self._workspace = graph, workspace
        self._recovery, self._import_timer = recovery, import_timer
        self._submission = submission = graph.submission
        self._missing = set(exercises) - submission.exercises.keys()
        self.files_by_path = {workspace.get_path(file): file for file in submission.programs}
        self._files_by_module: dict[str, str] = {}
        for exercise, file in submission.exercises.items():
            qualified = ".".join([*workspace.find_package(file), exercise])
            self._files_by_module |= dict.fromkeys(
                [qualified, exercise, f"exercises.{exercise}"], file
            )
        import_timer.untimed_names.update(submission.exercises)
        self._compiled: dict[str, list[_CompiledCell]] = {}
        self._module_names: set[str] = set()
        self._executed_counts: dict[str, int] = {}  # Of cells, by file.
        self._strict_depth = 0
        self.stops: dict[str, NotebookStop] = {}  # By file.
        self.locations: dict[str, str] = {}  # `co_filename` -> the location that messages show.
        self.modules: dict[str, ModuleType] = {}  # Those that are loaded, by file.
        self.is_declarative = True  # Whether the modules loaded so far have only bound names.
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        vars(builtins).update(
            {START_HOOK: recovery.start_statement, FAIL_HOOK: recovery.record_exception}
        )

    def import_exercise(self, exercise: str) -> ModuleType:
        """Discard the submission's modules, then import and return the module of `exercise`."""
        for name in self._module_names:
            sys.modules.pop(name, None)
        self._module_names.clear()
        self.modules.clear()
        file, directory = self._submission.exercises[exercise], self._workspace.directory
        package = self._workspace.find_package(file)
        if directory not in sys.path:
            package_root = os.path.normpath(os.path.join(directory, *[os.pardir] * len(package)))
            sys.path[:0] = dict.fromkeys([directory, package_root])
            self._unload_shadowed_modules()
        sys.argv = [PurePosixPath(file).name]
        try:
            return importlib.import_module(".".join([*package, exercise]))
        except BaseException as error:  # From the `__init__.py` of its package.
            self._recovery.record_import_error(file, error)
            return ModuleType(exercise)

    @contextlib.contextmanager
    def disable(self) -> Iterator[None]:
        """Leave imports to Python inside this context, so that there is no error recovery."""
        index = sys.meta_path.index(self)
        sys.meta_path.remove(self)
        try:
            yield
        finally:
            sys.meta_path.insert(index, self)

    def prepare_script(self, directory: str) -> None:
        """Discard the submission's modules, and search `directory` first, as for a script in it."""
        for name in self._module_names:
            sys.modules.pop(name, None)
        sys.path.insert(0, directory)
        sys.path_importer_cache.pop(directory, None)
        self._unload_shadowed_modules()

    def execute_new_cells(self, file: str, module: ModuleType) -> ModuleType:
        """Execute in `module` the cells of `file` that have not run yet, and return `module`."""
        self._execute_cells(file, module, self._executed_counts.get(file, 0))
        return module

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self._missing:
            reason = self._submission.missing.get(name, "It was not handed in.")
            raise UnavailableNameError(f"This needs the exercise {name}. {reason}")
        if file := self._files_by_module.get(name):
            origin = self._workspace.get_path(file)
            loader: Any = _Loader(name, origin, self)
            return spec_from_file_location(name, origin, loader=loader)
        spec = PathFinder.find_spec(name, path, target)
        if name == "otter" and not (spec and (spec.origin or "").startswith(self._workspace.root)):
            return ModuleSpec(name, OtterLoader())
        is_source = spec and isinstance(spec.loader, SourceFileLoader)
        if spec and is_source and (spec.origin or "").startswith(self._workspace.root):
            spec.loader = _Loader(name, spec.origin or "", self)
        return spec

    def execute_module(self, loader: SourceFileLoader, module: ModuleType) -> None:
        """Execute the file of `loader` in `module`."""
        file = self.files_by_path.get(os.path.realpath(loader.path), "")
        aliases = [name for name, other in self._files_by_module.items() if other == file]
        submitted = self._submission.files.get(file)
        if submitted and not aliases and loader.get_data(loader.path) != submitted:
            file = ""  # The course's copy has replaced it, or the student's code has.
        self._module_names.update([loader.name, *aliases])
        sys.modules.update(dict.fromkeys(aliases, module))
        self.modules[file] = module
        # A helper recovers only if its exception would end the import of the graded file anyway.
        # Under `try: import helper`, or in a function, the importer sees the exception.
        current = self._recovery.current_statement
        is_uncaught = bool(current and isinstance(current.node, IMPORTS)) and not self._strict_depth
        with self._import_timer.pause():
            if (aliases or (file and is_uncaught)) and not loader.is_package(loader.name):
                self._execute_with_recovery(file, module)
                return
            self.is_declarative = False
            self.locations[loader.path] = file or os.path.relpath(loader.path, self._workspace.root)
            self._strict_depth += 1
            try:
                SourceFileLoader.exec_module(loader, module)
            finally:
                self._strict_depth -= 1

    def _execute_with_recovery(self, file: str, module: ModuleType) -> None:
        program = self._submission.programs[file]
        if program.notebook:
            module.__name__, module.__spec__ = "__main__", None
            sys.modules["__main__"] = module
        self._execute_cells(file, module, 0)

    def _execute_cells(self, file: str, module: ModuleType, start: int) -> None:
        stop = self.stops.get(file)
        cells = self._compile_program(file)[: stop.cell_count if stop else None]
        self._executed_counts[file] = len(cells)
        with self._recovery.enter_module(vars(module)):
            for code, broken in cells[start:]:
                self._recovery.broken_statements |= broken
                try:
                    if stop:
                        _prepare_cell(stop.prologue, module)
                    if code.co_flags & inspect.CO_COROUTINE:
                        importlib.import_module("asyncio").run(eval(code, vars(module)))
                    else:
                        exec(code, vars(module))
                except BaseException as error:  # An interrupt that arrived between statements.
                    self._recovery.record_import_error(file, error)
        if stop:
            with contextlib.suppress(Exception, StatementTimeout):
                _prepare_cell(stop.prologue, module)  # For the tests.

    def _compile_program(self, file: str) -> list[_CompiledCell]:
        program, compiled = self._submission.programs[file], self._compiled.setdefault(file, [])
        offset = sum(len(split_cell(cell)) for cell in program.cells[: len(compiled)])
        for cell in program.cells[len(compiled) :]:
            statements = {(file, offset + i): s for i, s in enumerate(split_cell(cell))}
            offset += len(statements)
            self.is_declarative &= all(
                is_declaration(s.node, is_main=program.notebook) for s in statements.values()
            )
            filename = self._workspace.get_path(file)
            if cell.location != file:
                filename, lines = cell.location, f"{cell.text}\n".splitlines(keepends=True)
                linecache.cache[filename] = (len(cell.text), None, lines, filename)
            self.locations[filename] = cell.location
            compiled.append(compile_cell(statements, filename, allow_await=program.notebook))
        return compiled

    def find_enclosing_loop(self, stack: list[tuple[CodeType, int]]) -> list[tuple[str, int]]:
        """Return the outermost loop on `stack`. The innermost line differs from run to run."""
        statements = [*self._graph.get_index(file).statements for file in self._submission.programs]
        for kind in (ast.While, ast.For):
            for code, line in stack:
                location = self.locations[code.co_filename]
                trees = (s.node for s in statements if s.node and s.location == location)
                for node in (node for tree in trees for node in ast.walk(tree)):
                    if isinstance(node, kind) and node.lineno <= line <= (node.end_lineno or 0):
                        return [(location, node.lineno)]
        return [(self.locations[code.co_filename], code.co_firstlineno) for code, _ in stack[:1]]

    def _unload_shadowed_modules(self) -> None:
        """Let a `queue.py` shadow the standard module, even if the fork server imported that."""
        names = {name.removesuffix(".py") for name in os.listdir() if _is_module(name)}
        names = (names & sys.stdlib_module_names | self._files_by_module.keys()) - _STARTUP_MODULES
        if shadowed := names & sys.modules.keys():
            self.is_declarative = False
            for name in [name for name in sys.modules if name.partition(".")[0] in shadowed]:
                del sys.modules[name]


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, finder: SubmissionFinder) -> None:
        super().__init__(name, path)
        self._finder = finder

    def exec_module(self, module: ModuleType) -> None:
        self._finder.execute_module(self, module)

    def set_data(self, *_: Any, **__: Any) -> None:
        """Write no bytecode cache."""


def _prepare_cell(prologue: str, module: ModuleType) -> None:
    """Close the figures of the last cell, as Jupyter does, and execute `prologue` in `module`."""
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
    exec(prologue, vars(module))


def _is_module(name: str) -> bool:
    return name.endswith(".py") or os.path.exists(os.path.join(name, "__init__.py"))
