"""Describing a class as plain data, from which the other process generates a proxy class."""

import builtins
import sys
import types
from typing import Any

from msgspec import Struct

from grader.rpc.codec import PLAIN_TYPES, find_plain_base

COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
BINARY_OPERATORS = (
    *("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow"),
    *("lshift", "rshift", "and", "or", "xor", "divmod"),
)
# A description has one bit for each of these, so new names go at the end.
SPECIAL_METHODS = [
    f"__{name}__"
    for name in (
        *COMPARISONS,
        *(prefix + name for name in BINARY_OPERATORS for prefix in ("", "r", "i")),
        *("neg", "pos", "abs", "invert", "round", "trunc", "floor", "ceil"),
        *("bool", "int", "float", "complex", "index", "bytes", "hash", "fspath", "array"),
        *("len", "iter", "next", "reversed", "contains", "getitem", "setitem", "delitem"),
        *("call", "enter", "exit", "await", "aiter", "anext", "aenter", "aexit"),
    )
]
_BITS = {name: 1 << index for index, name in enumerate(SPECIAL_METHODS)}
_MASK_BYTES = 16

# Classes that are the same object on both sides. Raising KeyboardInterrupt would end the judge.
BUILTIN_CLASSES: dict[str, type] = {
    kind.__qualname__: kind
    for kind in [*PLAIN_TYPES, object, type, types.EllipsisType, *vars(builtins).values()]
    if isinstance(kind, type) and kind is not KeyboardInterrupt
    if kind in (*PLAIN_TYPES, object, type) or issubclass(kind, BaseException)
}
_BUILTIN_NAMES = {kind: name for name, kind in BUILTIN_CLASSES.items()}
# Types of the interpreter that `builtins` has no name for.
_INTERPRETER_TYPES = {
    kind.__name__: kind
    for kind in [*vars(types).values(), *map(type, ({}.keys(), {}.values(), {}.items()))]
    if isinstance(kind, type) and kind not in (types.FrameType, types.TracebackType)
}
# An instance of one of their classes could control the test run.
_FRAMEWORKS = {"unittest", "doctest", "bdb", "pytest", "_pytest", "pluggy", "hypothesis", "grader"}


class TypeDescription(Struct, array_like=True):
    """A class that is not in BUILTIN_CLASSES. One that is, is described by its name."""

    number: int
    qualname: str
    module: str
    bases: list[TypeDescription | str]
    special_methods: bytes  # A bit mask of those that the class itself defines.
    overrides: list[str] = []  # Its other attributes that hide one of its plain base.
    is_unhashable: bool = False
    has_metaclass: bool = False

    def list_special_methods(self) -> list[str]:
        """Return the names of the special methods that the class itself defines."""
        mask = int.from_bytes(self.special_methods[:_MASK_BYTES])
        return [name for name, bit in _BITS.items() if mask & bit]


def get_builtin_name(kind: type) -> str | None:
    """Return the key of `kind` in BUILTIN_CLASSES, if it has one."""
    return _BUILTIN_NAMES.get(kind)


def describe_type(kind: type, number: int, bases: list[Any]) -> TypeDescription:
    """Describe `kind`, which has the handle `number` and whose bases are described by `bases`."""
    attributes, base = vars(kind), find_plain_base(kind)
    defined = [name for name, value in attributes.items() if value is not None]
    return TypeDescription(
        number,
        kind.__qualname__,
        str(kind.__module__),
        bases,
        encode_special_methods(defined),
        [name for name in defined if base and hasattr(base, name) and not name.startswith("__")],
        attributes.get("__hash__", True) is None,
        type(kind) is not type,
    )


def encode_special_methods(names: list[str]) -> bytes:
    """Return the bit mask for the special methods among `names`."""
    return sum(_BITS.get(name, 0) for name in names).to_bytes(_MASK_BYTES)


def find_library_class(description: TypeDescription) -> type | None:
    """Return this process's own class for `description`. It never imports a module."""
    module = sys.modules.get(description.module)
    if type(module) is not types.ModuleType or description.module.partition(".")[0] in _FRAMEWORKS:
        return None
    found: Any = module
    for name in description.qualname.split("."):
        found = vars(found).get(name) if isinstance(found, type | types.ModuleType) else None
    if found is None and module is builtins:
        return _INTERPRETER_TYPES.get(description.qualname)
    is_class = isinstance(found, type) and found.__module__ == description.module
    return found if is_class and found is not KeyboardInterrupt else None
