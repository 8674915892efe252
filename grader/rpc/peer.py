"""One end of a connection on which either side can hold objects of the other.

An object crosses as `[REFERENCE, description]`, where the description is one of:
- `[number, name, type]`: an object of the sender, with the description of its type;
- `[number, name, type, base]`: the same for a subclass of a plain type, with its base value;
- `[number, name, type, args, attributes]`: the same for an exception;
- `[number, name]`: an object of the worker; `[number, ""]`: an object of the judge;
- `[None, "class", type]`: a class of the sender; `[None, "own class", number]`: of the receiver;
- `[name, "name"]`: an attribute of the student's module; `[path, "global"]`: of a library.
"""

import contextlib
from collections.abc import Iterator
from typing import Any, Protocol

import msgspec
import numpy as np

from grader.rpc.codec import PLAIN_TYPES, REFERENCE, SHARED, Codec, find_plain_base, to_base_value
from grader.rpc.proxies import ProxyState, get_state, make_proxy, make_proxy_class
from grader.rpc.shared_containers import (
    MUTABLE_TYPES,
    Key,
    SharedContainers,
    is_mutable_type,
    replace_content,
    take_snapshot,
)
from grader.rpc.type_descriptions import (
    BUILTIN_CLASSES,
    TypeDescription,
    describe_type,
    find_library_class,
    get_builtin_name,
)

_EXCEPTION_ATTRIBUTES = ("filename", "filename2", "__cause__", "__notes__")
_pack_plain = Codec.pack


class Synchronizer(Protocol):
    """Keeps one piece of process state equal on both sides."""

    def collect_changes(self) -> Any:
        """Return what has changed in this process since the last message, or None."""

    def apply_changes(self, changes: Any) -> None:
        """Apply the `changes` of the other process."""


class Peer(Codec):
    """The objects that one side has sent and received. `side` is 1 (judge) or -1 (worker)."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self._side = side
        self.is_closed = False
        self.is_sharing = False  # Whether mutable containers are shared, or copied.
        self.origin = ""  # Of the request whose reply is being unpacked.
        self.containers = SharedContainers(side)
        self.synchronizers: dict[str, Synchronizer] = {}
        self.exports: list[Any] = []
        self._export_numbers: dict[int, int] = {}
        self._imports: dict[int, Any] = {}
        self._exception_handles: dict[int, list[Any]] = {}  # Built-in exceptions are not proxies.
        self._exported_types: list[type] = []
        self._descriptions: dict[int, TypeDescription] = {}
        self._proxy_classes: dict[int, type] = {}
        self.class_names: dict[int, str] = {}

    def request(
        self, operation: str, target: Any, origin: str, arguments: Any = (), keywords: Any = None
    ) -> Any:
        """Perform `operation` in the other process. `origin` names it for every submission."""
        raise NotImplementedError

    def call_special_method(self, proxy: Any, name: str, arguments: tuple[Any, ...]) -> Any:
        """Call the special method `name` of the object behind `proxy` with `arguments`."""
        return self.request("special", None, name.strip("_"), (proxy, name, *arguments))

    def pack(self, value: Any) -> Any:
        if not (self.is_sharing and is_mutable_type(type(value))):
            return _pack_plain(self, value)
        if (key := self.containers.keys_by_id.get(id(value))) is not None:
            return [SHARED, key]
        tree = [SHARED, self.containers.add_container(value), _pack_plain(self, value)]
        view = self.containers.describe_view(value) if type(value) is np.ndarray else None
        return [*tree, view] if view else tree

    def pack_copy(self, value: Any) -> Any:
        with self._copy_containers():
            return self.pack(value)

    def unpack_shared(self, key: int, *content: Any) -> Any:
        if not content:
            return self.containers.entries[key].container
        # A list or dict is registered first, because its items may refer to it.
        container: Any = {0: [], 2: {}}.get(content[0][0])
        if container is None:
            container = self.unpack(content[0])
            if len(content) > 1 and type(container) is np.ndarray:
                container = self.containers.make_view(container, *content[1])
        else:
            self.containers.add_container(container, key)
            replace_content(container, self.unpack(content[0]))
        if not is_mutable_type(type(container)):
            raise TypeError("not a container")
        self.containers.add_container(container, key)
        return container

    def pack_object(self, value: Any) -> Any:
        if (state := get_state(value)) and state.owner is self:
            return [REFERENCE, state.handle]
        if id(value) in self._exception_handles:
            return [REFERENCE, self._exception_handles[id(value)]]
        kind = type(value)
        if issubclass(kind, type):
            return [REFERENCE, [None, "class", self.describe_class(value)]]
        number = self.export_object(value)
        description = [number, kind.__name__, self.describe_class(kind)]
        if issubclass(kind, BaseException):
            attributes = {name: getattr(value, name, None) for name in _EXCEPTION_ATTRIBUTES}
            attributes |= vars(value) if get_builtin_name(kind) else {}
            attributes = {n: v for n, v in attributes.items() if v is not None and v is not value}
            description += [self.pack(value.args), self.pack_copy(attributes)]
        elif base := find_plain_base(kind):
            if base in MUTABLE_TYPES:
                self.containers.add_container(value, f"{self._side} {number}")
            description.append(_pack_plain(self, to_base_value(value, base)))
        return [REFERENCE, description]

    def unpack_object(self, description: Any) -> Any:
        match description:
            case [None, "own class", int(number)]:
                return self._exported_types[number]
            case [None, "class", type_tree]:
                return self.resolve_class(type_tree, is_value=True)
            case [int(number), str(name), type_tree, *content]:
                value = self._imports.get(number)
                if value is None:
                    handle = [number, name[:100] or "object"] if self._side > 0 else [number, ""]
                    value = self._imports[number] = self._import_object(handle, type_tree, content)
                if len(content) == 1 and find_plain_base(type(value)) in MUTABLE_TYPES:
                    replace_content(value, self.unpack(*content))
                    self.containers.add_container(value, f"{-self._side} {number}")
                return value
            case [int(number), str()] if number >= 0:
                return self.exports[number]
        raise ValueError("invalid description")

    def export_object(self, value: Any) -> int:
        """Return the handle of `value`, which stays alive until this peer is discarded."""
        if id(value) not in self._export_numbers:
            self._export_numbers[id(value)] = len(self.exports)
            self.exports.append(value)
        return self._export_numbers[id(value)]

    def is_exported(self, value: Any) -> bool:
        """Return whether `value` is an object or class that this side has sent."""
        return id(value) in self._export_numbers or id(value) in self._descriptions

    def describe_class(self, kind: type) -> Any:
        """Return the description of `kind`, in full each time, because replies are replayed."""
        if name := get_builtin_name(kind):
            return name
        if id(kind) not in self._descriptions:
            bases = [self.describe_class(base) for base in kind.__bases__]
            self._descriptions[id(kind)] = describe_type(kind, len(self._exported_types), bases)
            self._exported_types.append(kind)
        return self._descriptions[id(kind)]

    def resolve_class(self, tree: Any, *, is_value: bool = False) -> type:
        """Return the class for the description `tree`. If `is_value`, prefer the library's own."""
        if type(tree) is str:
            return BUILTIN_CLASSES[tree]
        library_class = is_value and find_library_class(msgspec.convert(tree, TypeDescription))
        if library_class and self.may_expose(library_class):
            return library_class
        number = tree[0] if type(tree) is list else tree.number
        if number not in self._proxy_classes:
            description = msgspec.convert(tree, TypeDescription)
            state = ProxyState(self, [None, "own class", number], description.qualname)
            self.class_names[number] = description.qualname[:100]
            found = find_library_class(description)
            # The codec must never mistake a proxy for plain data.
            is_plain = found and (
                found in PLAIN_TYPES or issubclass(found, np.ndarray | np.generic)
            )
            state.library_class = None if is_plain else found
            state.is_exposed = bool(state.library_class and self.may_expose(state.library_class))
            bases = [self.resolve_class(base) for base in description.bases]
            self._proxy_classes[number] = make_proxy_class(description, bases, state)
        return self._proxy_classes[number]

    def may_expose(self, library_class: type) -> bool:
        """Return whether the other process may choose `library_class` as a value."""
        return True

    def collect_state(self) -> dict[str, Any]:
        """Return the changes that the other process must apply before it reads a message."""
        state: dict[str, Any] = {}
        if self.containers.entries:
            changes = self.containers.find_changes()
            if updates := [[key, self._pack_content(container)] for key, container in changes]:
                state["updates"] = updates
        for name, synchronizer in self.synchronizers.items():
            if (found := synchronizer.collect_changes()) is not None:
                state[name] = self.pack_copy(found)
        return state

    def apply_state(self, state: dict[str, Any]) -> None:
        """Apply the result of the other side's `collect_state`."""
        for key, tree in state.get("updates", ()):
            content = self.unpack(tree)
            if key in self.containers.entries:
                self.update_container(key, content)
        for name, synchronizer in self.synchronizers.items():
            if name in state:
                synchronizer.apply_changes(self.unpack(state[name]))

    def update_container(self, key: Key, content: Any) -> None:
        """Give the shared container `key` the items of `content`."""
        entry = self.containers.entries[key]
        replace_content(entry.container, content)
        entry.snapshot = take_snapshot(entry.container)

    def release_containers(self, state: dict[str, Any]) -> None:
        """Add to `state` the containers that this side no longer uses."""
        if self.containers.entries and (keys := self.containers.release_unused()):
            state["released"] = keys

    def forget_containers(self, state: dict[str, Any]) -> None:
        """Stop tracking the containers that `state` releases, once its message is unpacked."""
        for key in state.get("released", ()):
            self.containers.remove_container(key)

    def _pack_content(self, container: Any) -> Any:
        base = None if is_mutable_type(type(container)) else find_plain_base(type(container))
        return _pack_plain(self, to_base_value(container, base) if base else container)

    def _import_object(self, handle: list[Any], type_tree: Any, content: list[Any]) -> Any:
        kind, state = self.resolve_class(type_tree), ProxyState(self, handle, self.origin)
        if not issubclass(kind, BaseException):
            if not get_state(kind):  # An instance of exactly `object`, or a very long range.
                kind = self.resolve_class(self.describe_opaque_class(kind))
            base_value = self.unpack(*content) if content else None
            if type(base_value) is not (find_plain_base(kind) or type(None)):
                raise TypeError("invalid base value")
            return make_proxy(kind, state, base_value)
        arguments, attributes = tuple(self.unpack(content[0])), dict(self.unpack(content[1]))
        if get_state(kind):
            error = make_proxy(kind, state, arguments)
        else:
            error = _make_builtin_exception(kind, arguments)
            self._exception_handles[id(error)] = handle
        for name, value in attributes.items():
            if name in _EXCEPTION_ATTRIBUTES or not name.startswith("__"):
                with contextlib.suppress(AttributeError, TypeError):
                    object.__setattr__(error, name, value)
        return error

    def describe_opaque_class(self, kind: type) -> TypeDescription:
        """Describe the built-in `kind` for an instance that crossed as a handle."""
        return (
            describe_type(kind, -1 - list(BUILTIN_CLASSES.values()).index(kind), [])
            if kind is not object
            else TypeDescription(-999, "object", "builtins", [], b"")
        )

    @contextlib.contextmanager
    def _copy_containers(self) -> Iterator[None]:
        was_sharing, self.is_sharing = self.is_sharing, False
        try:
            yield
        finally:
            self.is_sharing = was_sharing


def _make_builtin_exception(kind: type[BaseException], arguments: tuple[Any, ...]) -> BaseException:
    try:
        return kind(*arguments)
    except TypeError, ValueError:  # Its `args` were changed after it was created.
        error = kind.__new__(kind)
        error.args = arguments
        return error
