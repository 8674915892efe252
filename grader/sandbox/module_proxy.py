"""What a check holds in place of the student's module and its functions."""

import inspect
import types
from typing import Any, NamedTuple

from grader.rpc.proxies import get_state
lazy from grader.sandbox.rpc_client import RpcClient

_LOCAL_MODULE_ATTRIBUTES = {"__name__", "__spec__", "__loader__", "__package__", "__class__"}


class Observation(NamedTuple):
    """The result and the side effects of one call."""

    result: Any
    arguments: tuple[Any, ...]  # The positional arguments, as the call left them.
    output: str  # What it printed to standard output.


def observe(function: Any, /, *arguments: Any, **keywords: Any) -> Observation:
    """Call `function` of `student` or `reference` on copies of `arguments` and `keywords`."""
    __tracebackhide__ = True
    return Observation(*request_call("observe", function, arguments, keywords))


def request_call(
    operation: str, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    """Return the reply to `operation`, which calls `function` and captures its effects."""
    __tracebackhide__ = True
    if type(function) is FunctionProxy:
        owner, name = get_binding(function)
        return owner.request(operation, name, name, arguments, keywords)
    if not (state := get_state(function)):
        raise TypeError(f"`function` must belong to student or reference, but is {function!r}")
    origin = state.origin if isinstance(function, type) else state.origin.removesuffix("()") + "()"
    return state.owner.request(operation, function, origin, arguments, keywords)


def get_binding(proxy: Any) -> tuple[RpcClient, str]:
    """Return the client and the name of `proxy`, a ModuleProxy or FunctionProxy."""
    binding: tuple[RpcClient, str] = object.__getattribute__(proxy, "_binding")
    return binding


class ModuleProxy(types.ModuleType):
    """The module `name` in the worker of `client`. An empty name means the loaded exercise."""

    def __init__(self, client: RpcClient, name: str = "") -> None:
        super().__init__(name or "student")
        object.__setattr__(self, "_binding", (client, name))

    def __getattribute__(self, name: str) -> Any:
        __tracebackhide__ = True
        client, module = get_binding(self)
        local = object.__getattribute__(self, "__dict__")
        if name == "__class__":
            return types.ModuleType
        if client.is_closed or name in (*_LOCAL_MODULE_ATTRIBUTES, "__path__", "__all__"):
            return object.__getattribute__(self, name)
        if name in local and type(local[name]) is ModuleProxy:
            return local[name]
        return client.get_module_attribute(self, module, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _LOCAL_MODULE_ATTRIBUTES or type(value) is ModuleProxy:  # The import system.
            object.__setattr__(self, name, value)
        else:
            get_binding(self)[0].change_module_attribute("setattr", self, name, value)

    def __delattr__(self, name: str) -> None:
        get_binding(self)[0].change_module_attribute("delattr", self, name)

    def __dir__(self) -> list[str]:
        return list(get_binding(self)[0].request("dir", None, "dir", (self,)))

    def __repr__(self) -> str:
        return "module"


class FunctionProxy:
    """The callable `name` in the module of `client`. It is looked up by each call."""

    __slots__ = ("__weakref__", "_binding")

    def __init__(self, client: RpcClient, name: str) -> None:
        object.__setattr__(self, "_binding", (client, name))

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        client, name = get_binding(self)
        return client.request("call", name, name, arguments, keywords)

    def __get__(self, instance: object, _owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __getattribute__(self, name: str) -> Any:
        client, function = get_binding(self)
        if name == "__class__":  # `isinstance` asks for it, so it must not need the worker.
            return types.FunctionType if client.is_plain_function(function) else FunctionProxy
        if client.is_closed or name in ("__call__", "__get__", "__tracebackhide__"):
            return object.__getattribute__(self, name)
        return getattr(client.request("get", function, function), name)

    def __setattr__(self, name: str, value: Any) -> None:
        get_binding(self)[0].request("setattr", None, "setattr", (self, name, value))

    def __repr__(self) -> str:
        client, name = get_binding(self)
        is_live = client.is_suite and not (client.is_closed or client.aborted)
        return str(client.request("repr", None, "repr", (self,))) if is_live else name


def get_owner(value: Any) -> Any:
    """Return the client behind `value`, or None if it is not a proxy of any kind."""
    if type(value) in (ModuleProxy, FunctionProxy):
        return get_binding(value)[0]
    return state.owner if (state := get_state(value)) else None


def get_remote_signature(function: Any) -> inspect.Signature:
    """Return the signature of the proxy `function`."""
    parts, annotation = get_owner(function).request("signature", None, "signature", (function,))
    empty = (inspect.Parameter.empty,)
    parameters = [
        inspect.Parameter(name, kind, default=(default or empty)[0], annotation=(hint or empty)[0])
        for name, kind, default, hint in parts
    ]
    return inspect.Signature(parameters, return_annotation=(annotation or empty)[0])
