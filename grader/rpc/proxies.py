"""Classes that stand for the classes of the other process, and their instances.

A proxy behaves as the object does, or raises an error that names the operation. A subclass of a
plain type holds its base value, and forwards only what the subclass defines.
"""

import contextlib
import types
from abc import ABCMeta
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from grader.rpc.codec import find_plain_base, to_base_value
from grader.rpc.type_descriptions import SPECIAL_METHODS, TypeDescription

_STATE = "<proxy state>"
# With these, the other process could make this one read its memory or call any function.
_HIDDEN_ATTRIBUTES = {
    *("__array_interface__", "__array_struct__", "__cuda_array_interface__", "__dlpack__"),
    *("_as_parameter_", "__reduce__", "__getstate__", "__setstate__", "__tracebackhide__"),
}
_LOCAL_ATTRIBUTES = {*SPECIAL_METHODS, "__copy__", "__deepcopy__", "__reduce_ex__", "__get__"}
_LOCAL_EXCEPTION_ATTRIBUTES = {*dir(BaseException), "__notes__", "raised", "instead_of"}
_LOCAL_EXCEPTION_ATTRIBUTES -= {"__dict__", "__init__", "__doc__"}
_LOCAL_CLASS_ATTRIBUTES = {
    *("__name__", "__qualname__", "__module__", "__class__", "__mro__", "__bases__", "__base__"),
    *("__flags__", "__subclasses__", "__instancecheck__", "__subclasscheck__", "mro"),
    *("__copy__", "__deepcopy__", "__array_ufunc__", "__array_function__", "__array__"),
}


class UnsupportedOperationError(TypeError):
    """An operation that cannot be reproduced across processes."""


class ProxyOwner(Protocol):
    """The endpoint through which proxies reach the other process."""

    is_closed: bool

    def request(
        self, operation: str, target: Any, origin: str, arguments: Any = (), keywords: Any = None
    ) -> Any: ...

    def call_special_method(self, proxy: Any, name: str, arguments: tuple[Any, ...]) -> Any: ...


@dataclass(slots=True)
class ProxyState:
    """The handle behind a proxy."""

    owner: ProxyOwner
    handle: list[Any]  # The description with which it is passed back.
    origin: str  # The request that produced it, in terms that are equal for all submissions.
    is_expected: bool = True  # Whether the reference also gives an object for `origin`.
    texts: dict[str, str] = field(default_factory=dict)  # The last `repr` and `str`.
    library_class: type | None = None  # Of a class: the same class in this process.
    is_exposed: bool = False  # Whether `type()` and `__class__` give `library_class`.
    overrides: frozenset[str] = frozenset()
    has_metaclass: bool = False


class Proxy:
    """The base of every generated class."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        """Do not call the hook of a library class, which follows in the MRO."""


class ProxyType(ABCMeta):  # Fraction, a possible base, has this metaclass.
    """The metaclass of generated classes, which forwards what is done to the class itself."""

    def __new__(
        mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **keywords: Any
    ) -> Any:
        if _STATE in namespace:
            return type.__new__(mcs, name, bases, namespace)
        # A class statement in this process: the real subclass is created in the other one.
        state = next(filter(None, map(get_state, bases)))
        cell = namespace.pop("__classcell__", None)
        members = {key: value for key, value in namespace.items() if not key.startswith("__classd")}
        subclass = state.owner.request("subclass", None, name, (name, bases, members), keywords)
        if cell:
            cell.cell_contents = subclass
        return subclass

    def __init__(cls, *_: Any, **__: Any) -> None:
        pass

    def mro(cls) -> list[type]:
        """Return proxy classes, then built-in bases, then the library classes that they mirror."""
        found = [cls, *(kind for base in cls.__bases__ for kind in reversed(base.__mro__))]
        state = type.__getattribute__(cls, "__dict__")[_STATE]
        found += [state.library_class] if state.library_class else []
        builtin = {k for base in cls.__bases__ for k in _list_real_bases(base)} - {object}

        def rank(kind: type) -> tuple[int, int]:
            group = 0 if isinstance(kind, ProxyType) else 1 if kind in builtin else 2
            return 3 if kind is object else group, -len(kind.__mro__ or range(999))

        return sorted({id(kind): kind for kind in found}.values(), key=rank)

    def __getattribute__(cls, name: str) -> Any:
        if name in _LOCAL_CLASS_ATTRIBUTES or (state := _get_class_state(cls)).owner.is_closed:
            return type.__getattribute__(cls, name)
        return _get_remote_attribute(cls, state, name)

    def __setattr__(cls, name: str, value: Any) -> None:
        _get_class_state(cls).owner.request("setattr", None, "setattr", (cls, name, value))

    def __delattr__(cls, name: str) -> None:
        _get_class_state(cls).owner.request("delattr", None, "delattr", (cls, name))

    def __call__(cls, /, *arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        state = _get_class_state(cls)
        return state.owner.request("call", cls, state.origin, arguments, keywords)

    def __instancecheck__(cls, instance: Any) -> bool:
        return issubclass(type(instance), cls)

    def __subclasscheck__(cls, subclass: type) -> bool:
        state = _get_class_state(cls)
        if type.__subclasscheck__(state.library_class or cls, subclass) or type.__subclasscheck__(
            cls, subclass
        ):
            return True
        is_virtual = (
            state.has_metaclass and isinstance(subclass, ProxyType) and not state.owner.is_closed
        )
        return is_virtual and state.owner.request("issubclass", None, "", (subclass, cls)) is True

    def __eq__(cls, other: object) -> bool:
        return other is cls or (other is _get_class_state(cls).library_class and other is not None)

    def __hash__(cls) -> int:
        return type.__hash__(_get_class_state(cls).library_class or cls)

    def __dir__(cls) -> list[str]:
        return list(_get_class_state(cls).owner.request("dir", None, "dir", (cls,)))


class _ProxyTypeWithMetaclass(ProxyType):
    """For a class with its own metaclass, such as an enumeration."""

    def __iter__(cls) -> Any:
        return _get_class_state(cls).owner.request("iter", None, "iter", (cls,))

    def __len__(cls) -> Any:
        return _get_class_state(cls).owner.request("len", None, "len", (cls,))

    def __getitem__(cls, key: Any) -> Any:
        return _get_class_state(cls).owner.request("getitem", None, "getitem", (cls, key))

    def __bool__(cls) -> bool:
        return True


def get_state(value: Any) -> ProxyState | None:
    """Return the state of `value` if it is a proxy or a proxy class."""
    kind = type(value)
    if issubclass(kind, ProxyType):
        return _get_class_state(value)
    if issubclass(kind, Proxy):
        state: ProxyState | None = object.__getattribute__(value, "__dict__").get(_STATE)
        return state
    return None


def get_visible_type(value: Any) -> type:
    """Return what `type(value)` gives in the process that holds the object."""
    kind = type(value)
    if issubclass(kind, ProxyType):
        return type
    state = get_state(kind)
    is_exposed = state and state.is_exposed and not state.owner.is_closed
    return state.library_class if state and is_exposed and state.library_class else kind


def unwrap_base_value(value: Any) -> Any:
    """Return the base value of a proxy for a subclass of a plain type, and any other unchanged."""
    base = find_plain_base(type(value)) if issubclass(type(value), Proxy) else None
    return to_base_value(value, base) if base else value


def make_proxy_class(description: TypeDescription, bases: list[type], state: ProxyState) -> type:
    """Generate the class for `description`, whose base classes in this process are `bases`."""
    library_class = state.library_class
    inherited = (name for base in bases for name in getattr(get_state(base), "overrides", ()))
    state.overrides = frozenset([*description.overrides, *inherited])
    state.has_metaclass = description.has_metaclass
    # No method of a library class may run on a proxy, whatever the description claims.
    names = description.list_special_methods()
    names += [name for name in SPECIAL_METHODS if library_class and vars(library_class).get(name)]
    namespace: dict[str, Any] = _COMMON_METHODS | {name: _make_forwarder(name) for name in names}
    namespace |= {
        _STATE: state,
        "__qualname__": description.qualname,
        "__module__": description.module,
    }
    if description.is_unhashable:
        namespace["__hash__"] = None
    elif "__eq__" in names and "__hash__" not in names:
        namespace["__hash__"] = _make_forwarder("__hash__")
    if "__array__" not in names and {"__radd__", "__rmul__", "__rmatmul__"} & set(names):
        namespace["__array_ufunc__"] = None  # numpy then leaves operators to this class.
    if description.qualname == "function":
        namespace["__get__"] = lambda self, instance, _=None: (
            self if instance is None else types.MethodType(self, instance)
        )
    if hasattr(library_class, "__del__"):
        namespace["__del__"] = lambda _: None
    metaclass = _ProxyTypeWithMetaclass if description.has_metaclass else ProxyType
    name = description.qualname.rpartition(".")[2].replace("\0", "")
    arguments = name, (*(base for base in bases if base is not object), Proxy), namespace
    with contextlib.suppress(TypeError):  # The library class has another memory layout.
        return metaclass(*arguments)
    state.library_class = None
    proxy_class: type = metaclass(*arguments)
    state.library_class = library_class
    return proxy_class


def make_proxy(proxy_class: type, state: ProxyState, base_value: Any = None) -> Any:
    """Return an instance of `proxy_class`. `base_value` is its plain data, or its `args`."""
    base: Any = find_plain_base(proxy_class)
    if issubclass(proxy_class, BaseException):
        base = next(
            kind for kind in _list_real_bases(proxy_class) if issubclass(kind, BaseException)
        )
        proxy = base.__new__(proxy_class, *base_value)
        BaseException.__init__(proxy, *base_value)
    elif base is None:
        proxy = object.__new__(proxy_class)
    elif base.__module__ in ("builtins", "collections"):
        proxy = base.__new__(proxy_class, base_value)
        if base.__init__ is not object.__init__:
            base.__init__(
                proxy, *([base_value, base_value.maxlen] if hasattr(base, "maxlen") else [()])
            )
    else:
        proxy = base.__new__(proxy_class, *base.__reduce__(base_value)[1])
    object.__getattribute__(proxy, "__dict__")[_STATE] = state
    return proxy


def _list_real_bases(kind: type) -> list[type]:
    """Return the built-in classes that determine the memory layout of `kind`."""
    if not isinstance(kind, ProxyType):
        return list(kind.__mro__)
    return [found for base in kind.__bases__ for found in _list_real_bases(base)]


def _get_class_state(cls: type) -> ProxyState:
    state: ProxyState = type.__getattribute__(cls, "__dict__")[_STATE]
    return state


def _get_remote_attribute(proxy: Any, state: ProxyState, name: str) -> Any:
    __tracebackhide__ = True
    if name in _HIDDEN_ATTRIBUTES:
        raise AttributeError(f"{name} is not available across processes")
    return state.owner.request("getattr", None, f".{name}", (proxy, name))


def _get_attribute(self: Any, name: str) -> Any:
    __tracebackhide__ = True
    if name == "__class__":
        return get_visible_type(self)
    state, kind = get_state(self), type(self)
    if state is None or state.owner.is_closed or name in _LOCAL_ATTRIBUTES:
        return object.__getattribute__(self, name)
    if issubclass(kind, BaseException) and name in _LOCAL_EXCEPTION_ATTRIBUTES:
        return object.__getattribute__(self, name)
    base = find_plain_base(kind)
    if (
        base
        and hasattr(base, name)
        and not name.startswith("__")
        and name not in _get_class_state(kind).overrides
    ):
        return vars(next(k for k in base.__mro__ if name in vars(k)))[name].__get__(self, kind)
    return _get_remote_attribute(self, state, name)


def _set_attribute(self: Any, name: str, value: Any) -> None:
    state = get_state(self)
    if state is None or (
        issubclass(type(self), BaseException) and name in _LOCAL_EXCEPTION_ATTRIBUTES
    ):
        object.__setattr__(self, name, value)
    else:
        state.owner.request("setattr", None, "setattr", (self, name, value))


def _make_text_method(operation: str) -> Callable[[Any], str]:
    def method(self: Any) -> str:
        state = get_state(self)
        assert state
        if not state.owner.is_closed:
            state.texts[operation] = state.owner.request(operation, None, operation, (self,))
        base_value = unwrap_base_value(self)
        default = f"<{type(self).__name__} object>" if base_value is self else repr(base_value)
        return state.texts.get(operation, default)

    return method


def _format_proxy(self: Any, specification: str) -> Any:
    state = get_state(self)
    assert state
    if not state.owner.is_closed:
        return state.owner.request("format", None, "format", (self, specification))
    # A failure message is written after its check has ended.
    base_value = unwrap_base_value(self)
    return str(self) if base_value is self else format(base_value, specification)


def _make_request_method(operation: str, argument_count: int) -> Callable[..., Any]:
    def method(self: Any, *arguments: Any) -> Any:
        state = get_state(self)
        assert state
        origin = state.origin if "copy" in operation else operation
        return state.owner.request(operation, None, origin, (self, *arguments[:argument_count]))

    return method


def _make_forwarder(name: str) -> Callable[..., Any]:
    def method(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        state = get_state(self)
        assert state
        if name == "__call__":
            origin = state.origin.removesuffix("()") + "()"
            return state.owner.request("call", self, origin, arguments, keywords)
        return state.owner.call_special_method(self, name, arguments)

    return method


def _refuse_pickling(self: Any, _protocol: int) -> Any:
    raise UnsupportedOperationError(f"pickling a {type(self).__name__} from another process")


_COMMON_METHODS: dict[str, Any] = {
    "__getattribute__": _get_attribute,
    "__setattr__": _set_attribute,
    "__delattr__": _make_request_method("delattr", 1),
    "__repr__": _make_text_method("repr"),
    "__str__": _make_text_method("str"),
    "__format__": _format_proxy,
    "__dir__": _make_request_method("dir", 0),
    "__copy__": _make_request_method("copy", 0),
    "__deepcopy__": _make_request_method("deepcopy", 0),
    "__reduce_ex__": _refuse_pickling,
}
