"""Deciding which process applies an operator to a student's object."""

from collections import UserList, UserString
from collections.abc import Callable, Generator, Mapping, Set
from typing import Any

from grader.rpc.codec import find_plain_base
from grader.rpc.operations import OPERATIONS, call_special_method
from grader.rpc.peer import Peer
from grader.rpc.proxies import get_state, unwrap_base_value
from grader.rpc.type_descriptions import (
    BINARY_OPERATORS,
    BUILTIN_CLASSES,
    COMPARISONS,
    encode_special_methods,
)
from grader.sandbox.errors import UnusableValueError
lazy from grader.sandbox.rpc_client import RpcClient

# Special methods that are requested by the name of their operation, as stored recordings have it.
_NAMED_METHODS = {f"__{name}__": name for name in OPERATIONS.keys() - {"copy", "deepcopy"}}
_REFLECTED_METHODS = {f"__r{name}__": name for name in BINARY_OPERATORS if name in OPERATIONS}
_METHODS_WITH_OPERAND = {
    "__contains__",
    *(f"__{name}__" for name in COMPARISONS),
    *(f"__{prefix}{name}__" for name in BINARY_OPERATORS for prefix in ("", "r", "i")),
}
# Library collections that Python compares with built-in ones by their items.
_COLLECTION_COPIES: dict[type, Callable[[Any], Any]] = {
    Set: set,
    Mapping: lambda proxy: {key: proxy[key] for key in proxy},
    UserList: list,
    UserString: str,
}
# Those of an object in a stored recording that does not describe its type.
UNDESCRIBED_METHODS = encode_special_methods([*_NAMED_METHODS, *_REFLECTED_METHODS, "__call__"])


def apply_special_method(
    client: RpcClient, proxy: Any, name: str, arguments: tuple[Any, ...]
) -> Any:
    """Call the special method `name` of `proxy` in the worker of `client`, or on its data."""
    __tracebackhide__ = True
    if (
        client.is_closed
        and name != "__hash__"
        and (base_value := unwrap_base_value(proxy)) is not proxy
    ):
        return call_special_method(base_value, name, *arguments)
    if name == "__await__":
        return _await_object(client, proxy)
    if name in _METHODS_WITH_OPERAND and not _may_receive_operand(
        client, proxy, name, arguments[0]
    ):
        return _apply_operator_locally(client, proxy, name, arguments)
    if name == "__hash__" and (client.is_closed or type(unwrap_base_value(proxy)) is str):
        return hash(str.__str__(proxy)) if isinstance(proxy, str) else id(proxy)
    if name in _REFLECTED_METHODS:
        return client.request(
            _REFLECTED_METHODS[name], None, _REFLECTED_METHODS[name], (*arguments, proxy)
        )
    if name in _NAMED_METHODS and len(arguments) < 2 + (name == "__setitem__"):
        result = client.request(
            _NAMED_METHODS[name], None, _NAMED_METHODS[name], (proxy, *arguments)
        )
    else:
        result = Peer.call_special_method(
            client, proxy, name, () if name == "__array__" else arguments
        )
    if name in ("__eq__", "__ne__"):
        client.equality.add_comparison(
            proxy,
            arguments[0],
            is_equal=result is not (name == "__ne__"),
            is_negated=name == "__ne__",
        )
    return result


def _may_receive_operand(client: RpcClient, proxy: Any, name: str, operand: Any) -> bool:
    """Return whether the worker may apply the operator `name` to `proxy` and `operand`.

    Where the reference gave plain data, an object could otherwise match any expected value.
    """
    state, other = get_state(proxy), get_state(operand)
    if client.is_closed or not (state and state.is_expected):
        return False
    if name not in ("__eq__", "__ne__"):
        return not other or other.owner is client
    if other:
        return other.owner is client and other.is_expected
    if not _is_plain(operand):  # Such as `mock.ANY` or `pytest.approx`, which compares itclient.
        return False
    return client.is_expected(f"{state.origin} == data")


def _apply_operator_locally(
    client: RpcClient, proxy: Any, name: str, arguments: tuple[Any, ...]
) -> Any:
    __tracebackhide__ = True
    if (base_value := unwrap_base_value(proxy)) is not proxy:
        method = getattr(base_value, name, None)
        return method(*map(unwrap_base_value, arguments)) if method else NotImplemented
    for interface, copy_data in _COLLECTION_COPIES.items() if not client.is_closed else ():
        if name.strip("_") in COMPARISONS and isinstance(proxy, interface):
            return getattr(copy_data(proxy), name)(*arguments)
    if name in ("__eq__", "__ne__"):
        return (name == "__eq__") if proxy is arguments[0] else NotImplemented
    if name == "__contains__":
        return any(item is arguments[0] or item == arguments[0] for item in proxy)
    raise UnusableValueError(proxy, "plain data")


def _await_object(client: RpcClient, proxy: Any) -> Generator[Any, None, Any]:
    yield from ()
    return Peer.call_special_method(client, proxy, "__await__", ())


def _is_plain(value: Any) -> bool:
    module = type(value).__module__.partition(".")[0]
    return (
        value is None
        or bool(find_plain_base(type(value)))
        or module in ("numpy", "pandas", "pathlib")
        or type(value) in BUILTIN_CLASSES.values()
    )
