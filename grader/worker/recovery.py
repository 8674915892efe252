"""Recording the top-level statements that fail, and the names that they leave undefined."""

import contextlib
import os
import re
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from grader.analysis.dependencies import DependencyGraph, is_stateless
from grader.analysis.statements import Statement
from grader.rpc import protocol
from grader.rpc.protocol import LoadFailure, NotebookStop, StatementId
from grader.worker.channel import Channel

_MAX_FAILURES = 50
_BLANK_ERROR = re.compile(r"\ANotImplementedError\Z|\b[Ee]llipsis\b")


class UnavailableNameError(ImportError):
    """A name that the student's code did not define, or failed to define."""


class StatementTimeout(BaseException):
    """Interrupts a top-level statement that has exceeded its time limit."""


@dataclass
class _RootCause:
    failure: LoadFailure
    statements: list[Statement]  # The one that failed, and those that failed as a consequence.


class ErrorRecovery:
    """Receives the hooks of `compile_cell`."""

    def __init__(self, graph: DependencyGraph, channel: Channel, root: str) -> None:
        self._graph, self._channel, self._root = graph, channel, root
        self._namespaces: list[dict[str, Any]] = []
        self.current_statement: Statement | None = None
        self.broken_statements: dict[StatementId, Statement] = {}
        self.stop: NotebookStop | None = None  # Set for a notebook assignment.
        self.reset({})

    def reset(self, skipped: dict[StatementId, str]) -> None:
        """Start a new load, in which the statements in `skipped` are not executed."""
        self._skipped = skipped
        self._causes: list[_RootCause] = []
        self._causes_by_name: dict[str, _RootCause] = {}

    @contextlib.contextmanager
    def enter_module(self, namespace: dict[str, Any]) -> Iterator[None]:
        """Attribute the statements that start inside this context to `namespace`."""
        importer = self.current_statement
        self._namespaces.append(namespace)
        try:
            yield
        finally:
            self._namespaces.pop()
            self.current_statement = importer

    def start_statement(self, key: StatementId) -> bool:
        """Announce the statement `key` to the judge. Return whether to execute it."""
        statement = self.broken_statements.get(key) or self._get_statement(key)
        if statement.error:
            self._record(statement, "error", statement.error)
        elif reason := self._skipped.get(key):
            self._record(statement, "timeout" if "time limit" in reason else "error", reason)
        else:
            self.current_statement = statement
            self._channel.send(key, protocol.STATEMENT_STARTED)
            return True
        return False

    def record_exception(self, key: StatementId) -> None:
        """Record that the statement `key` raised the exception that is being handled."""
        error, statement = sys.exception(), self._get_statement(key)
        assert error
        if os.getpid() != self._channel.owner_pid:  # A forked child ends as it would in Python.
            os._exit(code if type(code := getattr(error, "code", 1)) is int else int(bool(code)))
        if cause := self._find_cause(error):
            cause.statements.append(statement)
            self._mark_undefined(statement, cause)
        else:
            self._record(statement, *self._classify(error))

    def record_import_error(self, file: str, error: BaseException) -> None:
        """Record an `error` that belongs to no single statement of `file`."""
        kind, message = self._classify(error)
        cause = _RootCause(LoadFailure(kind, f"{file}: {message}", []), [])
        self._causes.append(cause)
        self._causes_by_name.setdefault("*", cause)

    def explain_name(self, name: str) -> str | None:
        """Return the failure that left `name` undefined, if there is one."""
        cause = self._causes_by_name.get(name) or self._causes_by_name.get("*")
        return f"{name} could not be loaded: {cause.failure.message}" if cause else None

    def explain_exception(self, error: BaseException) -> str | None:
        """Return the top-level failure of which `error` is a consequence, if there is one."""
        return self.explain_name(_get_missing_name(error)) if self._find_cause(error) else None

    def list_failures(self, file: str, graded_names: Collection[str]) -> list[LoadFailure]:
        """Return the root causes, with those of `graded_names` in `file` that each may affect."""
        causes = sorted(self._causes, key=lambda cause: cause.failure.kind == "error")
        causes = causes[:_MAX_FAILURES]
        if suspects := [cause for cause in causes if cause.failure.kind != "error"]:
            for name in graded_names:
                statements = self._graph.find_dependencies(file, [name])
                for cause in suspects:
                    # The analysis misses changes through aliases, so a timeout affects all state.
                    is_timeout = cause.failure.kind == "timeout" and not is_stateless(statements)
                    if is_timeout or not set(statements).isdisjoint(cause.statements):
                        cause.failure.affected_names = [*{*cause.failure.affected_names, name}]
        return [cause.failure for cause in causes]

    def format_message(self, error: BaseException) -> str:
        """Return `str(error)`, bounded and without the random name of the scratch directory."""
        try:
            message = str(error)[:1000].replace(self._root + os.sep, "")
        except BaseException:
            return ""
        if type(error) is EOFError and "reading a line" in message:
            return "input() has no standard input to read while your work is graded"
        return message.encode(errors="backslashreplace").decode()

    def _get_statement(self, key: StatementId) -> Statement:
        return self._graph.get_index(key[0]).statements[key[1]]

    def _classify(self, error: BaseException) -> tuple[Any, str]:
        if isinstance(error, StatementTimeout):
            return "timeout", "it ran past the time limit"
        is_environment = isinstance(error, OSError | ModuleNotFoundError | MemoryError)
        message = f"{type(error).__name__}: {self.format_message(error)}".strip(": ")
        return "environment" if is_environment else "error", message

    def _find_cause(self, error: BaseException) -> _RootCause | None:
        name = _get_missing_name(error)
        wildcard = self._causes_by_name.get("*") if type(error) is NameError else None
        return self._causes_by_name.get(name, wildcard) if name else None

    def _record(self, statement: Statement, kind: Any, message: str) -> None:
        cause = _RootCause(LoadFailure(kind, f"{statement.position}: {message}", []), [statement])
        # The checks report a blank, and the outcome of the judge's own copy of a test cell.
        is_reported = self.stop and (
            statement.location in self.stop.test_locations or _BLANK_ERROR.search(message)
        )
        if not is_reported or (kind != "error" and statement.bound_names):
            self._causes.append(cause)
        self._mark_undefined(statement, cause)

    def _mark_undefined(self, statement: Statement, cause: _RootCause) -> None:
        for name in ["*"] if statement.is_star_import else statement.bound_names:
            self._causes_by_name[name] = cause
            if statement.is_definition:  # The last definition counts, even if it is broken.
                self._namespaces[-1].pop(name, None)


def _get_missing_name(error: BaseException) -> str:
    if type(error) is ImportError:
        return getattr(error, "name_from", None) or ""
    if type(error) is NameError or (
        type(error) is AttributeError and type(error.obj) is ModuleType
    ):
        return error.name or ""
    return ""
