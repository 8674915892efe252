"""Turning the description of an exception in a worker into the one that a check sees."""

from collections.abc import Callable
from typing import Any

import msgspec

from grader.rpc.protocol import RaisedException
from grader.rpc.proxies import get_state
from grader.rpc.type_descriptions import BUILTIN_CLASSES
from grader.sandbox.errors import CheckAborted, InvalidReplyError, OutOfMemoryError


class ExceptionFactory:
    """Creates the exceptions of one client."""

    def __init__(self) -> None:
        self._classes: dict[str, type[Exception]] = {}

    def make_exception(
        self, tree: Any, unpack: Callable[[Any], Any], is_abstract: Callable[[], bool]
    ) -> BaseException:
        """Return the exception for the RaisedException `tree`, whose value `unpack` decodes.

        A bare NotImplementedError means unwritten code, unless the call `is_abstract`.
        """
        try:
            raised = msgspec.convert(tree, RaisedException)
            name = raised.types[0][:100]
        except msgspec.ValidationError, IndexError:
            return InvalidReplyError()
        if raised.kind == "todo" and not is_abstract():
            return CheckAborted("todo", raised.function, raised.frames)
        if raised.kind == "memory":
            return OutOfMemoryError("error", "", raised.frames)
        if raised.kind == "unavailable":
            return CheckAborted("error", raised.message, raised.frames)
        if raised.value is None:
            error: Any = self.get_class(name, find_builtin_exception(raised.types))(raised.message)
        else:
            error = unpack(raised.value)
        if not issubclass(type(error), BaseException):
            return InvalidReplyError()
        if not issubclass(type(error), Exception | SystemExit | GeneratorExit):
            return CheckAborted("error", f"{name}: {raised.message}".rstrip(": "), raised.frames)
        if found := get_state(error):
            found.texts["str"] = raised.message
        error.raised, error.instead_of = raised, ""
        return error  # type: ignore[no-any-return]

    def get_class(self, name: str, base: type[Exception] = Exception) -> type[Exception]:
        """Return a class for the exception `name` with `base`, which a reply does not describe."""
        if name == base.__name__:
            return base
        if name not in self._classes:
            self._classes[name] = type(name if name.isidentifier() else "Error", (base,), {})
        return self._classes[name]


def find_builtin_exception(names: Any) -> type[Exception]:
    """Return the first built-in exception class among `names` that takes a plain message."""
    for name in names:
        kind = BUILTIN_CLASSES.get(name)
        needs_more = "Group" in name or "code" in name.removeprefix("Unicode")
        if kind and issubclass(kind, Exception) and not needs_more:
            return kind
    return Exception
