"""The operations that one process can request on the objects of the other."""

import copy
import importlib
import inspect
import operator
import pkgutil
import types
from collections.abc import Awaitable, Callable
from typing import Any

import numpy as np

from grader.rpc.type_descriptions import SPECIAL_METHODS


def call_special_method(target: Any, name: str, *arguments: Any) -> Any:
    """Call the special method `name` of `target` as the interpreter does, through its type."""
    if name not in SPECIAL_METHODS:
        raise AttributeError(name)
    if name == "__array__":
        return np.asarray(target)
    if name == "__await__":
        return importlib.import_module("asyncio").run(_wait_for(target))
    method = inspect.getattr_static(type(target), name)
    bound = method.__get__(target, type(target)) if hasattr(method, "__get__") else method
    return bound(*arguments)


async def _wait_for(awaitable: Awaitable[Any]) -> Any:
    return await awaitable


def _get_attribute(target: Any, name: str) -> Any:
    value = getattr(target, name)
    if name == "__dict__" and isinstance(target, types.ModuleType):
        return {key: item for key, item in value.items() if not key.startswith("__")}
    return value


def _create_subclass(
    name: str, bases: tuple[type, ...], members: dict[str, Any], **keywords: Any
) -> type:
    return types.new_class(name, bases, keywords, lambda namespace: namespace.update(members))


def _describe_signature(function: Callable[..., Any]) -> tuple[Any, ...]:
    def wrap(value: Any) -> tuple[Any, ...]:
        return () if value is inspect.Parameter.empty else (value,)

    signature = inspect.signature(function)
    parameters = signature.parameters.values()
    parts = tuple((p.name, int(p.kind), wrap(p.default), wrap(p.annotation)) for p in parameters)
    return parts, wrap(signature.return_annotation)


OPERATIONS: dict[str, Callable[..., Any]] = {
    **{function.__name__: function for function in (iter, next, len, float, int, str, bool, abs)},
    **{function.__name__: function for function in (repr, format, dir, setattr, delattr)},
    **{
        name: getattr(operator, name)
        for name in (
            *("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow", "neg"),
            *("eq", "lt", "le", "gt", "ge", "contains", "getitem", "setitem", "delitem"),
        )
    },
    "getattr": _get_attribute,
    "issubclass": issubclass,
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "special": call_special_method,
    "subclass": _create_subclass,
    "super": super,
    "signature": _describe_signature,
    "import": lambda name: bool(importlib.import_module(name)),
    "apply": lambda path, /, *arguments, **keywords: pkgutil.resolve_name(path)(
        *arguments, **keywords
    ),
}
