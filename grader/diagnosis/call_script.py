"""Formatting of a call log as Python code that a student can paste."""

import ast
import builtins
import linecache
import re
from collections.abc import Callable
from typing import Any

from grader.rpc.codec import Codec, from_bytes
from grader.rpc.protocol import CAPTURING_OPERATIONS
from grader.rpc.proxies import get_state
from grader.sandbox.rpc_client import Call
from grader.util.formatting import format_exact
from grader.util.text import truncate

_MAX_LINES = 12
_MAX_LINE_LENGTH = 1500
_SYMBOLS = {
    **{"add": "+", "sub": "-", "mul": "*", "matmul": "@", "truediv": "/", "floordiv": "//"},
    **{
        "mod": "%",
        "pow": "**",
        "lt": "<",
        "le": "<=",
        "gt": ">",
        "ge": ">=",
        "eq": "==",
        "ne": "!=",
    },
}
_TEMPLATES = {
    **{name: f"{{}} {symbol} {{}}" for name, symbol in _SYMBOLS.items()},
    **{"neg": "-{}", "contains": "{1} in {0}", "getitem": "{}[{}]"},
    **{"setitem": "{}[{}] = {}", "delitem": "del {}[{}]"},
}


class _Code(str):
    def __repr__(self) -> str:
        return str(self)


def format_call_script(calls: list[Call]) -> str:
    """Return `calls` as at most 12 lines of Python, with a variable for each object."""
    lines = list_call_lines(calls[:1000], format_exact, _format_callback)
    lines = [truncate(line, _MAX_LINE_LENGTH) for line in lines]
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES - 4 : -3] = [f"# ... {len(lines) - _MAX_LINES + 1} more steps"]
    return "\n".join(lines)


def list_call_lines(
    calls: list[Call], format_value: Callable[[Any], str], format_callback: Callable[[Any], str]
) -> list[str]:
    """Return a statement for each of `calls`, using `format_value` and `format_callback`."""
    names: dict[int, str] = {}
    class_names = calls[-1].class_names if calls else {}

    def resolve_name(description: list[Any]) -> _Code:
        match description:
            case [str(name), "global"]:
                return _Code(name.replace(":", ".").removeprefix("builtins."))
            case [str(name), _]:
                return _Code(name.strip("<>") or "module")
            case [None, "own class", number]:
                return _Code(class_names.get(number, "<class>"))
            case [None, _, kind]:
                return _Code(kind if type(kind) is str else kind[1])
            case [number, type_name] if type_name:
                return _Code(names.get(number, f"<{type_name}>"))
        return _Code(format_callback(calls[-1].callbacks[description[0]]))

    lines = []
    for call in calls:
        operation, target, packed, keywords, *_ = from_bytes(call.request)
        unpack = Codec(resolve=resolve_name, containers=call.containers).unpack
        arguments = [format_value(unpack(tree)) for tree in packed]
        arguments += [f"{key}={format_value(unpack(tree))}" for key, tree in keywords.items()]
        if operation == "call" or operation in CAPTURING_OPERATIONS:
            arguments = arguments[operation in ("call_with_input", "draw_call") :]
            line = f"{unpack(target)}({', '.join(arguments)})"
        elif operation == "get":
            line = target
        elif operation in ("getattr", "setattr"):
            line = " = ".join([f"{arguments[0]}.{packed[1]}", *arguments[2:]])
        elif operation == "special" and packed[1].strip("_") not in _TEMPLATES:
            line = f"{arguments[0]}.{packed[1]}({', '.join(arguments[2:])})"
        else:
            operation = arguments.pop(1).strip("'_") if operation == "special" else operation
            line = _TEMPLATES.get(operation, "").format(*arguments)
            line = line or f"{operation}({', '.join(arguments)})"
        if state := get_state(call.value):
            number = state.handle[0]
            if number is None:
                continue
            if operation == "getattr":  # Usually a method, about to be called.
                names.setdefault(number, line)
                continue
            if number not in names:
                stem = re.sub(r"\W", "", state.handle[1].lower())[:20]
                count = sum(name.rstrip("0123456789") == stem for name in names.values())
                names[number] = f"{stem}{count + 1}"
                line = f"{names[number]} = {line}"
        lines.append(line)
    return lines


def _format_callback(callback: Any) -> str:
    """Return a lambda's source, a built-in's name, or the callback's own `repr`."""
    if not callable(callback):
        return f"<{type(callback).__name__}>"
    name: str = getattr(callback, "__name__", "")
    if not name and " object at 0x" not in repr(callback):
        return repr(callback)
    if name == "<lambda>":
        code = callback.__code__
        nodes = ast.walk(ast.parse("".join(linecache.getlines(code.co_filename))))
        lambdas = [
            n for n in nodes if isinstance(n, ast.Lambda) and n.lineno == code.co_firstlineno
        ]
        if len(lambdas) == 1 and not code.co_freevars:
            return ast.unparse(lambdas[0])
    return name if name in vars(builtins) else f"<function {name}>"
