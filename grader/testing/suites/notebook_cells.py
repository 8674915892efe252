"""Running the test cells of one notebook question against the student's variables."""

import ast
import builtins
import contextlib
import functools
import io
import linecache
import numbers
import traceback
from types import CodeType
from typing import Any

import numpy as np

from grader.model.notebook_tests import QuestionScope, TestCell
from grader.notebooks.nbgrader import SNAPSHOT_HOOK
from grader.rpc.proxies import get_visible_type
from grader.sandbox.errors import CheckAborted
from grader.sandbox.rpc_client import RpcClient
from grader.testing import pytest_adapter
from grader.testing.failures import CHECK_ERRORS, LastComparison, OutputMismatch, PartialCredit
from grader.testing.recordings import RecordedTest, TestFile
from grader.testing.shims import SHIMS
from grader.testing.suites.doctests import is_same_output
from grader.util.files import compute_digest

_VALUE, _LEFT, _RIGHT = "@value", "@left", "@right"  # No source can use these names.
_FILENAME_PREFIX = "<test cell "


class _Fallback(dict[str, Any]):
    """The built-ins of a test, behind which are the globals of the notebook in `client`."""

    def __init__(self, scope: QuestionScope, client: RpcClient) -> None:
        super().__init__(vars(builtins) | SHIMS | {"display": lambda *_, **__: None})
        for name in scope.student_names:
            self.pop(name, None)
        self._scope, self._client = scope, client
        self._tables: dict[str, Any] = {}

    def __missing__(self, name: str) -> Any:
        __tracebackhide__ = True
        if name in self._scope.local_names or name.startswith(("__", "@")):
            raise KeyError(name)
        if name in self._tables:
            return self._tables[name]
        try:
            value = getattr(self._client.module, name)
        except AttributeError as error:
            raise NameError(str(error), name=name) from None
        # A table is copied whole, so it is read once unless a function could change it.
        if type(value).__module__.startswith("pandas") and name not in self._scope.shared_names:
            self._tables[name] = value
        return value


class _Namespace(dict[str, Any]):
    """The globals of a test. `globals()`, `dir()` and `del` also see the notebook's."""

    def __init__(self, scope: QuestionScope, client: RpcClient) -> None:
        self._scope, self._client, self._module = scope, client, client.module
        self._fallback = _Fallback(scope, client)
        self.is_forwarding = False
        super().__init__(__name__="__main__", __builtins__=self._fallback)

    def __missing__(self, name: str) -> Any:
        __tracebackhide__ = True
        return self._fallback[name]

    def __setitem__(self, name: str, value: Any) -> None:
        if self.is_forwarding and name in self._scope.shared_names:
            setattr(self._module, name, value)
            if name in self._scope.student_names:
                return
        super().__setitem__(name, value)

    def __delitem__(self, name: str) -> None:
        is_local = super().__contains__(name)
        if is_local:
            super().__delitem__(name)
        if not is_local or name in self._scope.shared_names:
            with contextlib.suppress(*[AttributeError] * is_local):
                delattr(self._module, name)

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self._list_student_names()

    def __repr__(self) -> str:
        return "globals()"

    def keys(self) -> Any:
        # Iteration has only the test's own names: a library that copies the globals needs no more.
        return dict.fromkeys([*super().keys(), *self._list_student_names()]).keys()

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def _list_student_names(self) -> list[str]:
        call_count = len(self._client.calls)
        names = [name for name in dir(self._module) if not name.startswith(("__", "<"))]
        del self._client.calls[call_count:]  # Not a call to show to the student.
        return [name for name in names if name not in self._scope.local_names]


class QuestionRun:
    """The tests in `test_file`, which share their variables, against the notebook in `client`.

    With the reference as `client`, the results that a test lacks are stored in its cells.
    """

    def __init__(self, test_file: TestFile, client: RpcClient, comparison: LastComparison) -> None:
        scope = test_file.scope
        assert scope
        self._client, self._pending_setup = client, list(scope.setup)
        self._comparison, self._needs_files = comparison, "files" in test_file.features
        self._namespace = _Namespace(scope, client)
        self._namespace[SNAPSHOT_HOOK] = self._compare_snapshot
        self._cell, self._snapshot_count = TestCell(""), 0
        self._is_setup = False
        self.setup_errors: list[BaseException] = []

    @property
    def advice(self) -> str:
        """The author's message for a failure of the cell that ran last."""
        return self._cell.advice

    def run_setup(self, test: RecordedTest) -> None:
        """Execute the statements that precede `test`. Their errors fail only what needs them."""
        if self._needs_files:  # The first reply brings the files that the notebook has written.
            self._needs_files = False
            self._client.request("bool", None, "bool", (False,))
        self._is_setup = True
        for sources in (self._pending_setup, test.setup):
            for source in sources:
                try:
                    with contextlib.redirect_stdout(io.StringIO()):
                        exec(_compile_cell(source), self._namespace)
                except CHECK_ERRORS as error:
                    self.setup_errors.append(error)
                    if self._client.is_waiting or not self._is_recoverable(error):
                        raise
                    self._client.aborted = None
            self._namespace.is_forwarding = True
        self._pending_setup, self._is_setup, self._client.calls = [], False, []

    def run_test(self, test: RecordedTest) -> None:
        """Raise the error of the first cell of `test` that fails."""
        __tracebackhide__ = True
        for cell in test.cells:
            self._cell, self._snapshot_count = cell, 0
            self._comparison.start_recording()
            variables: dict[str, Any] = self._namespace
            for name in (_VALUE, _LEFT, _RIGHT):
                dict.pop(variables, name, None)
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(_compile_cell(cell.source), variables)
            value = dict.get(variables, _VALUE)
            if cell.output is not None:
                self._compare_output(cell, value, printed.getvalue())
            if cell.full_credit:
                self._compare_credit(cell, value)

    def find_statement(self, error: BaseException) -> str:
        """Return the statement of the test that raised `error`, or whose output is wrong."""
        frames = traceback.extract_tb(error.__traceback__)
        for frame in reversed(frames):
            if frame.filename.startswith(_FILENAME_PREFIX):
                tree, line = (
                    ast.parse("".join(linecache.getlines(frame.filename))),
                    frame.lineno or 0,
                )
                nodes = [
                    node
                    for node in ast.walk(tree)
                    if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0)
                ]
                if nodes:
                    return _format_statement(nodes[-1])
        return "".join(map(_format_statement, ast.parse(self._cell.source).body[-1:]))

    def _is_recoverable(self, error: BaseException) -> bool:
        calls, aborted = self._client.calls, self._client.aborted or error
        is_answered = bool(calls and calls[-1].reply)
        return not isinstance(aborted, CheckAborted) or (
            is_answered and aborted.status != "timeout"
        )

    def _compare_output(self, cell: TestCell, value: Any, printed: str) -> None:
        shown = "" if value is None else repr(value)
        if cell.needs_output and self._client.is_reference:
            cell.needs_output = False
            cell.output = "True" if is_same_output("False", shown) else shown
        # What a correct function prints costs nothing, unless the test expects printed text.
        actual = printed * cell.compares_prints + shown
        if is_same_output(cell.output or "", actual):
            return
        if is_same_output("True", cell.output or "") and is_same_output("False", actual):
            if dict.__contains__(self._namespace, _RIGHT):
                self._comparison.operands = self._namespace[_LEFT], self._namespace[_RIGHT]
            raise AssertionError
        raise OutputMismatch(cell.output or "", actual)

    def _compare_credit(self, cell: TestCell, value: Any) -> None:
        is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
        if self._client.is_reference and not (is_number and np.isclose(value, cell.full_credit)):
            cell.full_credit = 0  # Its value is not a score.
        elif is_number and 0 <= value < cell.full_credit - 1e-9:
            raise PartialCredit(float(value) / cell.full_credit)

    def _compare_snapshot(self, value: Any, *, hashed: bool) -> None:
        __tracebackhide__ = True
        if self._is_setup:
            return
        actual = f"{get_visible_type(value).__name__}: {_describe_value(value)}"
        actual = compute_digest(self._cell.source, actual) if hashed else actual
        snapshots, index = self._cell.snapshots, self._snapshot_count
        self._snapshot_count += 1
        if self._client.is_reference:
            self._cell.snapshots = [*snapshots[:index], actual]
        elif hashed and [actual] != snapshots[index : index + 1]:
            raise AssertionError("Its type or value differs from the solution's.")
        elif [actual] != snapshots[index : index + 1]:
            raise OutputMismatch("".join(snapshots[index : index + 1]), actual)


def _describe_value(value: Any) -> str:
    """Return `value` as text that ignores rounding error and the order of sets and dicts."""
    if isinstance(value, np.ndarray | np.generic):
        return _describe_value(value.tolist())
    if type(value).__module__.startswith("pandas") and hasattr(value, "axes"):
        return _describe_value([*map(list, value.axes), value.to_numpy()])
    if isinstance(value, float):
        return str(round(value, 2) + 0.0)
    if isinstance(value, dict):
        items = (f"{_describe_value(key)}: {_describe_value(item)}" for key, item in value.items())
        return f"{{{', '.join(sorted(items))}}}"
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(map(_describe_value, value)))}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_describe_value, value))}]"
    return repr(value) if isinstance(value, str) else str(value)


def _format_statement(node: ast.stmt) -> str:
    match node:
        case ast.Expr(ast.Call(ast.Name(name), [argument])) if name == SNAPSHOT_HOOK:
            return ast.unparse(argument)
    return "\n".join(ast.unparse(node).split("\n")[: 2 if isinstance(node, ast.With) else 1])


@functools.lru_cache(maxsize=4096)
def _compile_cell(source: str) -> CodeType:
    """Return the code of `source`, which stores the value of its last expression."""
    filename, tree = f"{_FILENAME_PREFIX}{compute_digest(source)[:12]}>", ast.parse(source)
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)

    def store(name: str, value: ast.expr) -> ast.expr:
        return ast.copy_location(ast.NamedExpr(ast.Name(name, ast.Store()), value), value)

    if tree.body and isinstance(last := tree.body[-1], ast.Expr) and not source.endswith(";"):
        match last.value:
            case ast.Compare(left, [ast.Eq()], [right]) as comparison:
                comparison.left, comparison.comparators = store(_LEFT, left), [store(_RIGHT, right)]
        last.value = store(_VALUE, last.value)
    return pytest_adapter.compile_test(source, filename, ast.fix_missing_locations(tree))
