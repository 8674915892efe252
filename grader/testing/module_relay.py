"""Answering a student's tests from a module in another worker, without exposing its source."""

import copy
import operator
from typing import Any

from grader.rpc.codec import PLAIN_CODEC, NotPlainDataError
from grader.rpc.proxies import get_state, unwrap_base_value
from grader.rpc.relay import OBJECT_TAG, RELAYED_METHODS, is_object_tag, replace_items
from grader.sandbox.errors import CheckAborted, RemoteError
from grader.sandbox.module_proxy import FunctionProxy, get_owner
from grader.sandbox.rpc_client import RpcClient

# Attributes and objects that lead to code, or to the rest of the module's process.
_INTERNAL_PREFIXES = ("_", "gi_", "cr_", "ag_")
_INTERNAL_CLASSES = {"module", "frame", "code", "traceback", "cell"}
_BUILTIN_OPERATIONS: dict[str, Any] = {
    **{f.__name__: f for f in (len, iter, next, reversed, repr, str, format, bool, hash)},
    **{f.__name__: f for f in (int, float, divmod, getattr, setattr)},
    "instancecheck": lambda kind, value: isinstance(value, kind),
    "enter": lambda value: value.__enter__(),
    "exit": lambda value, *details: value.__exit__(*details),
}

type Exchange = tuple[tuple[str, Any, Any], bytes | None]  # None: the reply is not plain data.


class ModuleRelay:
    """A callback that performs operations on the public `names` of the module of `client`."""

    def __init__(self, client: RpcClient, names: tuple[str, ...]) -> None:
        self._client, self.names = client, names
        self._objects: list[Any] = []
        self._numbers: dict[int, int] = {}  # By the id of an object.
        self.exchanges: list[Exchange] = []

    def __call__(self, operation: str, arguments: Any, keywords: Any) -> tuple[Any, ...]:
        """Return the kind of outcome, its value, the changed arguments and the printed output."""
        client, sent = self._client, (arguments, keywords)
        client.calls, changed = [], []
        try:
            arguments, keywords = replace_items(sent, self._resolve_object)
            kind, value = self._perform_operation(operation, arguments, keywords)
            value = replace_items(value, self._tag_object)
        except CheckAborted as error:  # A known mistake may exceed a limit.
            kind, value = "raised", (("BaseException",), f"the module under test {error.reason}")
        except (Exception, SystemExit) as error:
            raised = error.raised if isinstance(error, RemoteError) else None
            names = raised.types if raised else [kind.__name__ for kind in type(error).__mro__]
            kind, value = "raised", (tuple(names[:-1]), str(error))
        if operation == "call" and not client.aborted:
            before = dict(enumerate(sent[0])) | sent[1]
            for key, argument in (dict(enumerate(arguments)) | keywords).items():
                content = replace_items(argument, self._tag_object)
                changed += [(key, content)] if _encode(content) != _encode(before[key]) else []
        reply = kind, value, tuple(changed), "".join(call.output for call in client.calls)
        self.exchanges.append(((operation, *sent), _encode(reply)))
        return reply

    def repeats_replies(self, exchanges: list[Exchange]) -> bool:
        """Return whether this module answers the requests in `exchanges` in the same way."""
        return all(
            _encode(request) and reply and _encode(self(*request)) == reply
            for request, reply in exchanges
        )

    def _perform_operation(self, operation: str, arguments: Any, keywords: Any) -> tuple[str, Any]:
        target, *operands = arguments
        if operation == "get" and target in self.names:
            value = getattr(self._client.module, target)
            if isinstance(value, type) and issubclass(value, BaseException):
                return "exception class", tuple(kind.__name__ for kind in _list_classes(value))
            return "returned", value
        if get_owner(target) is not self._client:
            raise TypeError("the target is not an object of the module under test")
        if operation == "call":
            return "returned", target(*operands, **keywords)
        if operation in ("getattr", "setattr"):
            if type(operands[0]) is not str or operands[0].startswith(_INTERNAL_PREFIXES):
                raise AttributeError(f"{operands[0]!r} is private to the module under test")
        elif operation not in (*RELAYED_METHODS, "instancecheck"):
            raise TypeError(f"{operation!r} is not supported on the module under test")
        name = operation
        if not (
            name in _BUILTIN_OPERATIONS or hasattr(operator, f"__{name}__")
        ):  # It is reflected.
            name, arguments = name[1:], arguments[::-1]
        function = _BUILTIN_OPERATIONS.get(name) or getattr(operator, f"__{name}__")
        return "returned", function(*arguments)

    def _resolve_object(self, value: Any) -> Any:
        if is_object_tag(value):
            return self._objects[value[1]]
        return value if get_owner(value) else copy.copy(value)

    def _tag_object(self, value: Any) -> Any:
        if get_owner(value) is not self._client:
            return value
        state = get_state(value)
        if (
            state
            and (base_value := unwrap_base_value(value)) is not value
            and type(base_value) is str
        ):
            return base_value  # Its `format` method could read any attribute.
        is_class = type(value) is not FunctionProxy and isinstance(value, type)
        name = value.__name__ if is_class else type(value).__name__
        if name in _INTERNAL_CLASSES or not (state or type(value) is FunctionProxy):
            raise AttributeError(f"a {name} is private to the module under test")
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self._objects)
            self._objects.append(value)
        return OBJECT_TAG, self._numbers[id(value)], name, is_class


def _list_classes(kind: type) -> list[type]:
    """Return `kind` and its bases, without `object` and the classes that implement proxies."""
    bases = type.__getattribute__(kind, "__mro__")[:-1]
    return [
        base for base in bases if get_state(base) or base.__module__ == "builtins" or base is kind
    ]


def _encode(value: Any) -> bytes | None:
    try:
        return PLAIN_CODEC.encode(value)
    except NotPlainDataError:
        return None
