"""A failed case as a Python program that needs only the student's code."""

import ast
import builtins
import contextlib
import inspect
import linecache
import re
import sys
import textwrap
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from grader.diagnosis.call_script import list_call_lines
from grader.diagnosis.failure_messages import select_relevant_calls
from grader.diagnosis.program_runs import RunInput, format_input_setup, read_run_input
from grader.rpc import protocol
from grader.rpc.codec import PLAIN_CODEC, NotPlainDataError, from_bytes
from grader.sandbox.rpc_client import Call
from grader.testing.failures import CaseFailure
from grader.util.formatting import format_exact

_UNLIMITED = 10**9
_IMPORTS = {
    r"\bnp\.": "import numpy as np",
    r"\bpd\.": "import pandas as pd",
    r"\bdatetime\.": "import datetime",
    r"\bDecimal\(": "from decimal import Decimal",
    r"\bFraction\(": "from fractions import Fraction",
    r"\b(Windows|Posix)Path\(": "from pathlib import PosixPath, WindowsPath",
}


class Reproduction(NamedTuple):
    """Two pieces of code that run in order, with the student's names in scope."""

    setup: str  # Imports, callbacks, and the calls before the failing one.
    call: str  # What to debug. It ends by printing the result.
    program_input: RunInput | None = None  # Set instead of both, if the whole file is to run.
    runs_pytest: bool = False  # Then the test may replace `input` and the standard streams.

    @property
    def is_valid(self) -> bool:
        """Whether every value could be written as code."""
        try:
            ast.parse(f"{self.setup}\n{self.call}")
        except SyntaxError:
            return False
        return True


def build_pytest_reproduction(node_id: str, search_path: list[str]) -> Reproduction:
    """Return the code that runs the test `node_id`, whose helpers are in `search_path`."""
    arguments = [node_id, "-x", "-q", "--capture=no", "--tb=short", "--disable-plugin-autoload"]
    arguments += ["-pno:cacheprovider", "-pno:debugging", "--disable-warnings"]
    setup = f"import sys\n\nimport pytest\n\nsys.path += {search_path!r}"
    return Reproduction(setup, f"pytest.main({arguments!r})", runs_pytest=True)


def build_reproduction(failure: CaseFailure) -> Reproduction:
    """Return the code that repeats the calls of `failure`, which must be a public case."""
    mismatch, writer = failure.mismatch, _CallbackWriter(failure.calls)
    calls = [call for call in failure.calls if from_bytes(call.request)[0] != "resume"]
    relevant = select_relevant_calls(failure.calls, mismatch)
    calls = calls[: 1 + next(i for i, call in enumerate(calls) if call is relevant[-1])]
    given = read_run_input(calls[-1])
    if given and given.is_program:
        return Reproduction("", "", program_input=given)
    lines = list_call_lines(calls, _format_value, writer.write_callback)
    start = len(lines) - 1 if len(relevant) == 1 else 0
    setup, steps = [*writer.definitions, *lines[:start]], lines[start:]
    steps[:-1] = [
        f'print("{line}:", repr({line}))' if re.fullmatch(r"[\w.]+", line) else line
        for line in steps[:-1]
    ]
    if steps and _is_expression(steps[-1]):
        steps[-1:] = [f"result = {steps[-1]}", 'print("result:  ", repr(result))']
        if mismatch and relevant[-1].value is mismatch.actual and _is_plain(mismatch.expected):
            steps.append(f'print("expected:", repr({_format_value(mismatch.expected)}))')
    setup += [format_input_setup(given.stdin)] if given else []
    text = "\n".join(setup + steps)
    imports = [line for pattern, line in _IMPORTS.items() if re.search(pattern, text)]
    return Reproduction("\n".join(imports + setup), "\n".join(steps))


def _format_value(value: Any) -> str:
    return format_exact(value, _UNLIMITED)


def _is_expression(line: str) -> bool:
    try:
        return isinstance(ast.parse(line).body[0], ast.Expr)
    except SyntaxError:
        return False


def _is_plain(value: Any) -> bool:
    try:
        PLAIN_CODEC.pack(value)
    except NotPlainDataError:
        return False
    return True


class _CallbackWriter:
    """Writes the functions that the check passed in `calls` as top-level definitions."""

    def __init__(self, calls: list[Call]) -> None:
        self._calls = calls
        self._names: dict[int, str] = {}
        self.definitions: list[str] = []

    def write_callback(self, callback: Any) -> str:
        """Return an expression for `callback`: its own source if possible, else its answers."""
        try:
            return self._write_value(callback)
        except NotPlainDataError:
            if not callable(callback):
                return f"<{type(callback).__name__}>"
            code = repr(callback)  # A check may give its callback a `repr` that is its source.
            return code if code.startswith("lambda") else self._write_table(callback)

    def _write_value(self, value: Any) -> str:
        if _is_plain(value):
            return _format_value(value)
        if isinstance(value, ModuleType) and _is_library(value.__name__):
            self.definitions.append(f"import {value.__name__}")
            return value.__name__
        module, name = getattr(value, "__module__", ""), getattr(value, "__name__", "")
        if isinstance(name, str) and vars(builtins).get(name) is value:
            return name
        if _is_library(module) and getattr(sys.modules[module], name, None) is value:
            return f"{self._write_value(sys.modules[module])}.{name}"
        if type(value) is FunctionType:
            return self._names.get(id(value)) or self._write_function(value)
        raise NotPlainDataError

    def _write_function(self, function: FunctionType) -> str:
        """Define `function` inside a factory that binds the variables which it reads."""
        node, variables = _find_node(function), inspect.getclosurevars(function)
        if function.__defaults__ or function.__kwdefaults__ or getattr(node, "decorator_list", []):
            raise NotPlainDataError
        used = {child.id for child in ast.walk(node) if isinstance(child, ast.Name)}
        visible = {**function.__globals__, **variables.nonlocals}
        used -= {*function.__code__.co_varnames, function.__name__}
        name = self._names[id(function)] = f"callback{len(self._names) + 1}"
        try:
            values = {key: self._write_value(visible[key]) for key in sorted(used & {*visible})}
        except NotPlainDataError:
            self._names[id(function)] = ""
            raise
        code = ast.unparse(node)
        body = f"return {code}" if isinstance(node, ast.Lambda) else f"{code}\nreturn {node.name}"
        arguments = ", ".join(f"{key}={value}" for key, value in values.items())
        self.definitions.append(
            f"\n\ndef make_{name}({', '.join(values)}):\n{textwrap.indent(body, '    ')}\n\n\n"
            f"{name} = make_{name}({arguments})"
        )
        return name

    def _write_table(self, callback: Any) -> str:
        """Define a function that gives the answers which `callback` gave in the failed case."""
        answers = {}
        for call, resume in zip(self._calls, self._calls[1:], strict=False):
            reply, request = from_bytes(call.reply), from_bytes(resume.request)
            if reply[0] == protocol.CALLBACK and request[:2] == ["resume", ""]:
                number = reply[1] if isinstance(reply[1], int) else reply[1][1][0]
                if self._calls[0].callbacks[number] is callback:
                    with contextlib.suppress(NotPlainDataError):
                        key = repr(PLAIN_CODEC.unpack(reply[2]))
                        answers[key] = PLAIN_CODEC.unpack(request[2][0])
        name = self._names[id(callback)] = f"callback{len(self._names) + 1}"
        self.definitions.append(
            f"\n\ndef {name}(*arguments):\n"
            '    """Return what the check\'s function returned. Other arguments are unknown."""\n'
            f"    return {_format_value(answers)}[repr(arguments)]\n\n"
        )
        return name


def _is_library(module: object) -> bool:
    """Return whether a script can import `module`, as it cannot a module of the checks."""
    if not (isinstance(module, str) and module in sys.modules):
        return False
    file = getattr(sys.modules[module], "__file__", None) or ""
    return module.partition(".")[0] in sys.stdlib_module_names or "-packages" in file


def _find_node(function: FunctionType) -> ast.Lambda | ast.FunctionDef:
    code = function.__code__
    nodes = [
        node
        for node in ast.walk(ast.parse("".join(linecache.getlines(code.co_filename))))
        if isinstance(node, ast.Lambda | ast.FunctionDef)
        and (node.lineno, getattr(node, "name", "<lambda>")) == (code.co_firstlineno, code.co_name)
    ]
    if len(nodes) != 1:
        raise NotPlainDataError
    return nodes[0]
