"""Mutable containers that exist in both processes, and are kept equal at every message.

Each side compares its copy with a shallow snapshot to find changes. A container is released when
one side holds its only reference in this table, so the table stays as small as the live state.
"""

import operator
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.rpc.codec import MalformedDataError, find_plain_base, is_pandas_type

MUTABLE_TYPES = {list, dict, set, bytearray, deque, Counter, OrderedDict, defaultdict, np.ndarray}

type Key = int | str  # A string for a subclass instance, which its handle keeps alive.


@dataclass(slots=True)
class _Entry:
    container: Any
    snapshot: Any


class SharedContainers:
    """One side's table. `step` is 1 or -1, so that the two sides generate different keys."""

    def __init__(self, step: int) -> None:
        self._step, self._last_key = step, 0
        self.entries: dict[Key, _Entry] = {}
        self.keys_by_id: dict[int, Key] = {}

    def add_container(self, container: Any, key: Key | None = None) -> Key:
        """Track `container` under `key`, or under a new key. Return the key."""
        if key is None:
            key = self._last_key = self._last_key + self._step
        self.entries[key] = _Entry(container, take_snapshot(container))
        self.keys_by_id[id(container)] = key
        return key

    def describe_view(self, array: Any) -> list[Any] | None:
        """Return the key, offset and strides of `array`, if it is a view of a shared array."""
        base, key = array.base, self.keys_by_id.get(id(array.base))
        if key is None or type(base) is not np.ndarray or not base.flags.c_contiguous:
            return None
        return [key, array.ctypes.data - base.ctypes.data, array.strides]

    def make_view(self, copy: Any, key: Key, offset: int, strides: list[int]) -> Any:
        """Return the view of the array `key` that equals `copy`, or else `copy` itself."""
        base = self.entries[key].container if key in self.entries else None
        is_usable = type(base) is np.ndarray and base.flags.c_contiguous and copy.size
        if not is_usable or base is None or base.dtype.hasobject or copy.dtype.hasobject:
            return copy
        # numpy rejects strides that leave the buffer.
        return np.ndarray(copy.shape, copy.dtype, base, offset, strides)

    def find_changes(self) -> Iterator[tuple[Key, Any]]:
        """Yield each container that has changed since the last message, with its key."""
        for key, entry in list(self.entries.items()):
            if not _is_unchanged(entry.container, entry.snapshot):
                entry.snapshot = take_snapshot(entry.container)
                yield key, entry.container

    def release_unused(self) -> list[Key]:
        """Remove the containers that nothing else in this process refers to. Return their keys."""
        keys = []
        for key in list(self.entries):  # A parent precedes the containers that it keeps alive.
            if _count_references(self.entries[key]) <= _UNUSED_REFERENCE_COUNT:
                keys.append(key)
                self.remove_container(key)
        return keys

    def remove_container(self, key: Key) -> None:
        """Stop tracking the container `key`, if it is tracked."""
        if entry := self.entries.pop(key, None):
            self.keys_by_id.pop(id(entry.container), None)

    def reset(self) -> None:
        """Forget all plain containers, and number new ones from the start."""
        self._last_key = 0
        for key in [key for key in self.entries if type(key) is int]:
            self.remove_container(key)


def is_mutable_type(kind: type) -> bool:
    """Return whether instances of exactly `kind` are shared."""
    return kind in MUTABLE_TYPES or (
        kind.__name__ in ("DataFrame", "Series") and is_pandas_type(kind)
    )


def take_snapshot(container: Any) -> Any:
    """Return a shallow copy of the content of `container`, without calling any override."""
    kind = type(container)
    if kind is list:
        return container.copy()
    if kind is np.ndarray:
        return container.shape, container.tobytes()
    base: Any = kind if kind is dict else find_plain_base(kind)
    if base is None:  # A pandas value.
        return container.copy()
    if issubclass(base, dict):
        return [*base.keys(container), *base.values(container)]
    return bytearray(container) if base is bytearray else list(base.__iter__(container))


def replace_content(container: Any, content: Any) -> None:
    """Give `container` the items of `content`, which has its plain type."""
    if type(container) is np.ndarray:
        if container.size != content.size:
            raise MalformedDataError("array size")
        if container.shape != content.shape:
            container.resize(content.shape, refcheck=False)
        container[...] = content
    elif (base := find_plain_base(type(container))) is None:
        type(container).__init__(container, content)
    else:
        methods: Any = base
        methods.clear(container)
        if issubclass(base, dict):
            for key, value in content.items():
                methods.__setitem__(container, key, value)
        else:
            (methods.update if base is set else methods.extend)(container, content)


def _is_unchanged(container: Any, snapshot: Any) -> bool:
    if type(snapshot) is list:
        items = container if type(container) is list else take_snapshot(container)
        return len(items) == len(snapshot) and all(map(operator.is_, items, snapshot, strict=True))
    if type(snapshot) in (tuple, bytearray):
        return bool(take_snapshot(container) == snapshot)
    names, old_names = ([axis.names for axis in table.axes] for table in (container, snapshot))
    return bool(container.equals(snapshot)) and names == old_names


def _count_references(entry: _Entry) -> int:
    return sys.getrefcount(entry.container)


_UNUSED_REFERENCE_COUNT = _count_references(_Entry([], None))
