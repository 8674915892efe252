"""Replacements for the built-ins that would give a test another answer for a proxy."""

import ast
import builtins
import sys
from typing import Any

from grader.rpc.proxies import UnsupportedOperationError, get_state, get_visible_type
from grader.rpc.type_descriptions import BUILTIN_CLASSES
from grader.sandbox.module_proxy import FunctionProxy, ModuleProxy, get_owner

_DATA_NODES = (
    *(ast.Expression, ast.Constant, ast.Tuple, ast.List, ast.Set, ast.Dict, ast.Call, ast.keyword),
    *(ast.UnaryOp, ast.BinOp, ast.BoolOp, ast.Compare, ast.Load),
    *(ast.unaryop, ast.operator, ast.boolop, ast.cmpop),
)


class _TypeShimType(type):
    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        if cls is not _TypeShim:  # A metaclass that a test derives from `type`.
            return super().__call__(*arguments, **keywords)
        if len(arguments) != 1:
            return type(*arguments, **keywords)
        (value,) = arguments
        kind = (
            value.__class__
            if type(value) in (FunctionProxy, ModuleProxy)
            else get_visible_type(value)
        )
        return cls if kind is type else kind

    def __instancecheck__(cls, instance: Any) -> bool:
        return type.__instancecheck__(type if cls is _TypeShim else cls, instance)


_TypeShim = _TypeShimType("type", (type,), {"__module__": "builtins"})


class _RemoteSuper:
    def __init__(self, target: Any) -> None:
        self._target = target

    def __getattribute__(self, name: str) -> Any:
        target = object.__getattribute__(self, "_target")
        return get_owner(target).request("getattr", None, f".{name}", (target, name))


def _call_super(*arguments: Any) -> Any:
    """`super`, also in a test's subclass of a student's class."""
    if not arguments:
        frame = sys._getframe(1)
        arguments = frame.f_locals["__class__"], frame.f_locals[frame.f_code.co_varnames[0]]
    if state := get_state(arguments[0]):
        return _RemoteSuper(state.owner.request("super", None, "super", arguments))
    return builtins.super(*arguments)


def _evaluate_data(source: Any, namespace: Any = None, local_names: Any = None) -> Any:
    """`eval`, limited to data and the student's classes, because `source` may be a `repr`."""
    frame = sys._getframe(1)
    visible = {**frame.f_globals, **frame.f_locals} if namespace is None else dict(namespace)
    visible = vars(builtins) | visible | dict(local_names or {})
    is_literal = any(source is constant for constant in frame.f_code.co_consts)
    for node in () if is_literal else ast.walk(ast.parse(str(source).strip(), mode="eval")):
        if isinstance(node, ast.Name):
            value = visible.get(node.id)
            is_data_class = any(value is kind for kind in BUILTIN_CLASSES.values())
            is_allowed = (
                get_owner(value) or not callable(value) or (is_data_class and value is not type)
            )
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            is_allowed = get_owner(visible.get(node.value.id)) and not node.attr.startswith("_")
        else:
            is_allowed = isinstance(node, _DATA_NODES)
        if not is_allowed:
            raise UnsupportedOperationError(f"eval() of `{ast.unparse(node)[:80]}`")
    return eval(source if is_literal else str(source), visible)


PROXY_SHIMS = {"type": _TypeShim, "super": _call_super}
# An inherited test was written for code that it trusts.
SHIMS = PROXY_SHIMS | {"eval": _evaluate_data}
