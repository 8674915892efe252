"""The values between a student's tests and the module under test, which the judge relays.

An object of the module crosses as the tuple (OBJECT_TAG, number, class name, is a class).
"""

import zlib
from collections.abc import Callable
from typing import Any

from grader.rpc.type_descriptions import BINARY_OPERATORS, COMPARISONS

OBJECT_TAG = "\0object"
# The special methods that the tests may use, besides `__call__` and public attributes.
RELAYED_METHODS = (
    *("len", "iter", "next", "reversed", "contains", "getitem", "setitem", "delitem"),
    *("repr", "str", "format", "bool", "hash", "int", "float", "neg", "abs", "enter", "exit"),
    *COMPARISONS,
    *(prefix + name for name in BINARY_OPERATORS for prefix in ("", "r")),
)


def is_object_tag(value: Any) -> bool:
    """Return whether `value` stands for an object of the module."""
    return (
        type(value) is tuple
        and len(value) == 4
        and type(value[0]) is str
        and value[0] == OBJECT_TAG
    )


def replace_items(value: Any, replace: Callable[[Any], Any]) -> Any:
    """Return a copy of `value` in which `replace` is applied to everything but containers."""
    kind = type(value)
    if kind in (list, tuple, set, frozenset) and not is_object_tag(value):
        return kind(replace_items(item, replace) for item in value)
    if kind is dict:
        return {replace_items(k, replace): replace_items(v, replace) for k, v in value.items()}
    return replace(value)


def hash_test_name(name: str) -> int:
    """Return what stands for the passed test `name`. Students get the replies of the reference."""
    return zlib.crc32(name.encode(errors="replace"))
