"""Plain data to bytes and back, with its types. Decoding trusts nothing and executes no code.

A value becomes a tree that MessagePack can hold: scalars stand for themselves, and everything
else is a list that starts with a tag. Recorded cases store these trees, so tags never change.
"""

import datetime
import math
import pathlib
import re
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from types import MappingProxyType
from typing import Any

import msgspec
import numpy as np

from grader.rpc import pandas_codec

LIST, TUPLE, DICT, SET, FROZENSET, ARRAY, SCALAR, OBJECTS, INTEGER, TEXT = range(10)
COMPLEX, FRACTION, DECIMAL, DATE, DATETIME, BYTEARRAY, SLICE, PANDAS, REFERENCE = range(10, 19)
FLOAT64, SHARED, SINGLETON, TIMEDELTA, TIME, RANGE, PATH, PURE_PATH, DEQUE = range(19, 28)
FROZENDICT, COUNTER, ORDERED_DICT, DEFAULT_DICT, MAPPING_PROXY, DTYPE, MASKED, FIELDS = range(
    28, 36
)

_MAX_EMPTY_CELLS = 10**6
_MAX_RANGE_LENGTH = 10**7
_DTYPE = re.compile(r"[<>|][biufcSUmM][1-9]\d{0,8}(\[\w{1,4}\])?")
_PATH_TYPE = type(pathlib.Path())

to_bytes = msgspec.msgpack.Encoder().encode
from_bytes = msgspec.msgpack.Decoder().decode


class NotPlainDataError(Exception):
    """A value that cannot cross between processes."""


class MalformedDataError(Exception):
    """Bytes that no encoder wrote."""


class Codec:
    """Encodes plain data. A subclass of a plain type is encoded as its base value.

    `refer` describes any other object, and `resolve` turns such a description into a value.
    `containers` has the shared containers that earlier messages defined.
    """

    def __init__(
        self,
        refer: Callable[[Any], Any] | None = None,
        resolve: Callable[[Any], Any] | None = None,
        containers: Mapping[Any, Any] = frozendict(),
    ) -> None:
        self._refer, self._resolve = refer or _reject_object, resolve or _reject_object
        self._containers: dict[Any, Any] = dict(containers)

    def encode(self, value: Any) -> bytes:
        """Return `value` as bytes."""
        return to_bytes(self.pack(value))

    def decode(self, data: bytes) -> Any:
        """Return the value in `data`, or raise MalformedDataError."""
        try:
            return self.unpack(from_bytes(data))
        except Exception as error:  # Untrusted bytes can cause any exception.
            raise MalformedDataError(type(error).__name__) from error

    def pack(self, value: Any) -> Any:
        """Return `value` as a tree."""
        kind = type(value)
        if kind is np.ndarray and value.dtype.kind in "biufcSUmM":
            return [ARRAY, value.dtype.str, list(value.shape), value.tobytes()]
        if kind is float or kind is bool or value is None or kind is bytes:
            return value
        if kind is tuple:
            return [TUPLE, *map(self.pack, value)]
        if kind is int:
            return value if -(2**63) <= value < 2**63 else [INTEGER, hex(value)]
        if kind is np.float64:
            return [FLOAT64, float(value)]
        if kind is list:
            return [LIST, *map(self.pack, value)]
        if kind is str:
            return value if value.isascii() else [TEXT, value.encode(errors="surrogatepass")]
        return self._pack_uncommon(value, kind)

    def unpack(self, tree: Any) -> Any:
        """Return the value that `tree` stands for."""
        if type(tree) is not list:
            if type(tree) in SCALAR_TYPES:
                return tree
            raise MalformedDataError("scalar")
        tag = tree[0]
        if tag == ARRAY:
            _, dtype, shape, data = tree
            if not data:
                _check_empty_shape(shape)
            return np.frombuffer(data, _parse_dtype(dtype)).reshape(shape).copy()
        if tag == TUPLE:
            return tuple(map(self.unpack, tree[1:]))
        if tag == FLOAT64:
            return np.float64(float(tree[1]))
        if tag == LIST:
            return list(map(self.unpack, tree[1:]))
        if tag == SCALAR:
            return np.frombuffer(tree[2], _parse_dtype(tree[1]))[0]
        if tag == SHARED:
            return self.unpack_shared(*tree[1:])
        if tag == REFERENCE:
            return self.unpack_object(tree[1])
        if tag == OBJECTS:
            if len(tree) == 2:
                _check_empty_shape(tree[1])
            return np.fromiter(map(self.unpack, tree[2:]), object).reshape(tree[1])
        return _BUILDERS[tag](*map(self.unpack, tree[1:]))

    def pack_object(self, value: Any) -> Any:
        """Return the tree for `value`, whose type is not exactly a plain one."""
        if base := find_plain_base(type(value)):
            return self.pack(to_base_value(value, base))
        return [REFERENCE, self._refer(value)]

    def unpack_object(self, description: Any) -> Any:
        """Return the value for the `description` of an object: see `Peer.pack_object`."""
        return (
            self.unpack(description[3])
            if self._has_base(description)
            else self._resolve(description)
        )

    def unpack_shared(self, key: int, *content: Any) -> Any:
        """Return the shared container `key`, which is defined by `content` on its first use."""
        if content:
            self._containers[key] = self.unpack(content[0])
        return self._containers.get(key, ...)

    def _has_base(self, description: Any) -> bool:
        return (
            self._resolve is not _reject_object
            and type(description) is list
            and len(description) == 4
        )

    def _pack_uncommon(self, value: Any, kind: type) -> Any:
        pack = self.pack
        if kind in _MAPPING_TAGS:
            factory = [pack(value.default_factory)] if kind is defaultdict else []
            return [
                _MAPPING_TAGS[kind],
                *factory,
                *(pack(p) for item in value.items() for p in item),
            ]
        if kind is set or kind is frozenset:
            return [SET if kind is set else FROZENSET, *sorted(map(pack, value), key=to_bytes)]
        if kind in _RECORDS and not (kind is range and value[_MAX_RANGE_LENGTH:]):
            tag, get_parts = _RECORDS[kind]
            return [tag, *map(pack, get_parts(value))]
        if value is ... or value is NotImplemented:
            return [SINGLETON, value is ...]
        if issubclass(kind, np.generic) and value.dtype.kind in "biufcmMSU":
            if value.dtype.kind in "SU":
                return pack(value.item())
            return [SCALAR, value.dtype.str, value.tobytes()]
        if issubclass(type(kind), type(np.dtype)) and _DTYPE.fullmatch(value.str):
            return [DTYPE, value.str]
        if issubclass(kind, np.ndarray) and value.dtype.names:
            columns = {name: value[name] for name in value.dtype.names}
            return [FIELDS, value.ndim, self.pack_copy(columns)]
        if issubclass(kind, np.ndarray) and value.dtype.kind != "V":
            if kind.__name__ == "MaskedArray":
                return [MASKED, self.pack_copy(value.data), self.pack_copy(value.mask)]
            if value.dtype.kind in "OT":
                return [OBJECTS, list(value.shape), *map(pack, np.asarray(value).flat)]
            return pack(np.asarray(value))
        if is_pandas_type(kind) and (parts := pandas_codec.encode_pandas_value(value)):
            return [PANDAS, self.pack_copy(parts)]
        return self.pack_object(value)

    def pack_copy(self, value: Any) -> Any:
        """Return the tree for `value`, whose containers are temporary and never shared."""
        return self.pack(value)


def is_pandas_type(kind: type) -> bool:
    """Return whether `kind` is a class of pandas, and not a proxy for one."""
    return (
        type(kind).__module__ != "grader.rpc.proxies"
        and kind.__module__.partition(".")[0] == "pandas"
    )


def find_plain_base(kind: type) -> type | None:
    """Return the plain type that `kind` is derived from, if any."""
    return next((base for base in kind.__mro__ if base in SUBCLASSABLE_TYPES), None)


def to_base_value(value: Any, base: type) -> Any:
    """Return the data in `value` as an instance of `base`, without calling any override."""
    return SUBCLASSABLE_TYPES[base](value)


def _reject_object(value: Any) -> Any:
    raise NotPlainDataError(f"a {type(value).__name__} is not plain data")


@lru_cache(maxsize=256)
def _parse_dtype(name: str) -> np.dtype[Any]:
    if not _DTYPE.fullmatch(name):
        raise MalformedDataError("dtype")
    return np.dtype(name)


def _check_empty_shape(shape: list[int]) -> None:
    # Shape (10**12, 0) takes no bytes, but iterating over it never ends.
    if math.prod(max(int(length), 1) for length in shape[:64]) > _MAX_EMPTY_CELLS:
        raise MalformedDataError("shape")


def _require_distinct_hashes(keys: tuple[Any, ...]) -> tuple[Any, ...]:
    # Keys that are chosen to share a hash would make building a set quadratic.
    if len(keys) > 64 and len(keys) > 8 * len(set(map(hash, keys))) + 64:
        raise MalformedDataError("keys")
    return keys


def _decode_dict(*parts: Any) -> dict[Any, Any]:
    return dict(zip(_require_distinct_hashes(parts[::2]), parts[1::2], strict=True))


def _decode_decimal(text: str) -> Decimal:
    number = Decimal(text)
    if abs(number.adjusted()) > 10**5:  # A few bytes could stand for gigabytes of digits.
        raise MalformedDataError("decimal")
    return number


def _decode_range(start: int, stop: int, step: int) -> range:
    if range(start, stop, step)[_MAX_RANGE_LENGTH:]:
        raise MalformedDataError("range")
    return range(start, stop, step)


def _decode_structured_array(axis_count: int, columns: dict[str, Any]) -> Any:
    if any(type(column) is not np.ndarray for column in columns.values()):
        raise MalformedDataError("column")
    (shape,) = {column.shape[:axis_count] for column in columns.values()}
    array = np.empty(shape, [(n, c.dtype, c.shape[axis_count:]) for n, c in columns.items()])
    for name, column in columns.items():
        array[name] = column
    return array


def _copy_by_reduce(base: Any) -> Callable[[Any], Any]:
    return lambda value: base(*base.__reduce__(value)[1])


SCALAR_TYPES = {float, int, str, bool, bytes, type(None)}
SUBCLASSABLE_TYPES: dict[type, Callable[[Any], Any]] = {
    tuple: lambda value: tuple(tuple.__iter__(value)),
    list: list.copy,
    OrderedDict: lambda value: OrderedDict(OrderedDict.items(value)),
    dict: lambda value: dict(dict.items(value)),
    frozendict: lambda value: frozendict(frozendict.items(value)),
    set: lambda value: set(set.__iter__(value)),
    frozenset: lambda value: frozenset(frozenset.__iter__(value)),
    deque: lambda value: deque(deque.__iter__(value), vars(deque)["maxlen"].__get__(value)),
    bytearray: bytearray,
    str: str.__str__,
    bytes: bytes.__bytes__,
    int: int.__int__,
    float: float.__float__,
    complex: complex.__complex__,
    **{
        base: _copy_by_reduce(base)
        for base in (Fraction, Decimal, datetime.datetime, datetime.date, datetime.timedelta)
    },
}
_MAPPING_TAGS: dict[type, int] = {
    dict: DICT,
    frozendict: FROZENDICT,
    Counter: COUNTER,
    OrderedDict: ORDERED_DICT,
    defaultdict: DEFAULT_DICT,
    MappingProxyType: MAPPING_PROXY,
}
_RECORDS: dict[type, tuple[int, Callable[[Any], tuple[Any, ...]]]] = {
    complex: (COMPLEX, lambda number: (number.real, number.imag)),
    Fraction: (FRACTION, lambda number: number.as_integer_ratio()),
    Decimal: (DECIMAL, lambda number: (str(number),)),
    datetime.datetime: (DATETIME, lambda moment: (moment.isoformat(), moment.fold)),
    datetime.date: (DATE, lambda day: (day.isoformat(),)),
    datetime.time: (TIME, lambda time: (time.isoformat(),)),
    datetime.timedelta: (TIMEDELTA, lambda span: (span.days, span.seconds, span.microseconds)),
    bytearray: (BYTEARRAY, lambda data: (bytes(data),)),
    slice: (SLICE, lambda part: (part.start, part.stop, part.step)),
    range: (RANGE, lambda part: (part.start, part.stop, part.step)),
    deque: (DEQUE, lambda items: (items.maxlen, *items)),
    _PATH_TYPE: (PATH, lambda path: (str(path),)),
    pathlib.PurePosixPath: (PURE_PATH, lambda path: (str(path),)),
}
PLAIN_TYPES = {*SCALAR_TYPES, *SUBCLASSABLE_TYPES, *_MAPPING_TAGS, *_RECORDS}
_BUILDERS: dict[int, Callable[..., Any]] = {
    DICT: _decode_dict,
    FROZENDICT: lambda *parts: frozendict(_decode_dict(*parts)),
    COUNTER: lambda *parts: Counter(_decode_dict(*parts)),
    ORDERED_DICT: lambda *parts: OrderedDict(_decode_dict(*parts)),
    DEFAULT_DICT: lambda f, *parts: defaultdict(f if callable(f) else None, _decode_dict(*parts)),
    MAPPING_PROXY: lambda *parts: MappingProxyType(_decode_dict(*parts)),
    SET: lambda *items: set(_require_distinct_hashes(items)),
    FROZENSET: lambda *items: frozenset(_require_distinct_hashes(items)),
    INTEGER: lambda digits: int(digits, 16),
    TEXT: lambda data: data.decode(errors="surrogatepass"),
    SINGLETON: lambda is_ellipsis: ... if is_ellipsis else NotImplemented,
    COMPLEX: complex,
    FRACTION: lambda numerator, denominator: Fraction(numerator, denominator),
    DECIMAL: _decode_decimal,
    DATE: datetime.date.fromisoformat,
    DATETIME: lambda text, fold: datetime.datetime.fromisoformat(text).replace(fold=fold),
    TIME: datetime.time.fromisoformat,
    TIMEDELTA: datetime.timedelta,
    BYTEARRAY: lambda data: bytearray(b"" + data),
    SLICE: slice,
    RANGE: _decode_range,
    DEQUE: lambda max_length, *items: deque(items, max_length),
    DTYPE: _parse_dtype,
    FIELDS: _decode_structured_array,
    MASKED: lambda data, mask: np.ma.array(data, mask=mask),
    PATH: pathlib.Path,
    PURE_PATH: pathlib.PurePosixPath,
    PANDAS: pandas_codec.decode_pandas_value,
}

PLAIN_CODEC = Codec()
