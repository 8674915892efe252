"""Comparison of a student's value with the expected one: strict about shape, not about type."""

import os
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from types import FrameType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.rpc.codec import is_pandas_type
from grader.rpc.proxies import unwrap_base_value
from grader.sandbox.errors import UnusableValueError
from grader.testing.tolerance import ACTIVE_SCALES, MIN_RTOL, AnswerScales, Location, Tolerance
from grader.util.formatting import describe_value, format_brief, is_table

_NUMBER_TYPES = (float, int, np.number, np.bool_, complex, Fraction, Decimal)
_MAX_LOOP_SIZE = 48  # Up to this size a Python loop is faster than numpy.
_MAX_SAMPLE_SIZE = 256  # Elements of one array that contribute to its scale.

type Options = tuple[float | None, float | None, bool]  # rtol, atol and squeeze.


class Difference(NamedTuple):
    """The first position at which two values differ."""

    path: tuple[Any, ...]  # Indices and keys that lead to it.
    describe: Callable[[], str]  # Deferred, because most differences are never shown.


class Mismatch(AssertionError):
    """A failed comparison. It keeps both values, for reports and for diagnosis."""

    def __init__(
        self,
        actual: Any,
        expected: Any,
        difference: Difference,
        options: Options,
        parts: Sequence[str] | None = None,
    ) -> None:
        super().__init__()
        self.actual, self.expected = actual, expected
        self.difference, self.parts, self.options = difference, parts, options

    def format_difference(self) -> str:
        """Return a sentence such as "result[0] is 1, expected 2"."""
        path, name = self.difference.path, "result"
        if self.parts and path and path[0] in range(len(self.parts)):
            path, name = path[1:], self.parts[path[0]]
        keys = "".join(f"[{key if type(key) is _IndexText else format_brief(key)}]" for key in path)
        return f"{name}{keys} {self.difference.describe()}"

    def __str__(self) -> str:
        return (
            f"{self.format_difference()}\n"
            f"expected: {format_brief(self.expected)}\nactual:   {format_brief(self.actual)}"
        )


class _IndexText(str):
    """An array index or a slice that is already formatted."""


def assert_close(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    parts: Sequence[str] | None = None,
    squeeze: bool = False,
) -> None:
    """Fail unless `actual` has the shape of `expected` and matches it number by number.

    Args:
        actual: The student's value. A list or tuple matches an array, and a 0-d array a number.
        expected: The correct value. A Decimal or Fraction is exact unless a tolerance is given.
        rtol: The allowed error relative to each expected number, except integers. The default
            allows for float32 arithmetic: 1e-4, decreasing for numbers above 40.
        atol: The allowed absolute error, added to the relative one. The default follows the scale
            of the values that the check expects at this call, over all its cases.
        parts: Names of the items of a tuple or list, for messages.
        squeeze: Whether to ignore axes of size 1.
    """
    __tracebackhide__ = True
    options = (rtol, atol, squeeze)
    target = tuple(expected) if parts and isinstance(expected, list) else expected
    if scales := ACTIVE_SCALES.get():
        location = Location(_get_call_site(sys._getframe(1)))
        if scales.state == "collecting":
            scales.add_answer(location.call_site, _iter_numbers(target, location))
        difference = _compare(actual, target, Tolerance(*options, scales), location)
    else:
        difference = find_difference(actual, target, *options)
    if difference:
        raise Mismatch(actual, expected, difference, options, parts)


def as_array(
    value: Any, shape: Sequence[int | None] | None = None, *, squeeze: bool = False
) -> NDArray[np.float64]:
    """Return `value` as a float64 array, or fail the check.

    Args:
        value: The student's value.
        shape: The required shape, in which `None` matches any length.
        squeeze: Whether to add or remove axes of size 1 to obtain `shape`.
    """
    __tracebackhide__ = True
    array = to_numeric_array(value)
    if array is not None and array.dtype.kind != "c":
        required = array.shape if shape is None else tuple(shape)
        matched = _match_shape(_get_shape(value, array, required), required, squeeze)
        if matched is not None:
            return array.astype(np.float64).reshape(matched)
    if shape is None:
        raise UnusableValueError(value, "numbers")
    lengths = str(tuple(shape)).replace("None", "any")
    raise UnusableValueError(value, f"numbers of shape {lengths}" if shape else "a single number")


def find_difference(
    actual: Any,
    expected: Any,
    rtol: float | None = None,
    atol: float | None = None,
    squeeze: bool = False,
) -> Difference | None:
    """Compare as `assert_close` does, with `expected` as the only source of the default `atol`."""
    tolerance = Tolerance(rtol, atol, squeeze, AnswerScales("unknown"))
    difference = _compare(actual, expected, tolerance, Location())
    if not tolerance.scales.provisional:
        return difference
    tolerance.scales = AnswerScales("complete")
    tolerance.scales.add_answer(None, _iter_numbers(expected, Location()))
    return _compare(actual, expected, tolerance, Location())


def to_numeric_array(value: Any) -> NDArray[Any] | None:
    """Return `value` as an array of numbers, or None if it is not one in any form."""
    if type(value) is np.ndarray and value.dtype.kind in "biufc":
        return value
    if not _contains_only_numbers(value):
        return None
    try:
        array = np.asarray(value.tolist() if isinstance(value, np.ndarray) else value)
        return array if array.dtype.kind in "biufc" else array.astype(float)
    except ValueError, TypeError, OverflowError:
        return None


def _get_call_site(caller: FrameType) -> Hashable:
    """Identify a call by its line, and by the lines of the check that lead to it."""
    directory, lines = os.path.dirname(caller.f_code.co_filename), []
    frame: FrameType | None = caller
    while frame and frame.f_code.co_filename.startswith(directory):
        lines.append((frame.f_code.co_name, frame.f_lineno))
        frame = frame.f_back
    return tuple(lines)


def _get_shape(value: Any, array: NDArray[Any], required: Sequence[int | None]) -> tuple[int, ...]:
    """Return the shape of `value`. An empty list has no inner axes, so it has the required ones."""
    if array.size or isinstance(value, np.ndarray):
        return array.shape
    return (*array.shape, *(length or 0 for length in required[array.ndim :]))


def _match_shape(
    actual: tuple[int, ...], required: tuple[int | None, ...], squeeze: bool
) -> tuple[int, ...] | None:
    """Return `required` with its lengths filled in from `actual`, or None if they do not match."""
    if not actual and not required:
        return ()
    if actual and required and required[0] in (None, actual[0]):
        rest = _match_shape(actual[1:], required[1:], squeeze)
        if rest is not None:
            return (actual[0], *rest)
    if not squeeze:
        return None
    if actual[:1] == (1,) and (rest := _match_shape(actual[1:], required, True)) is not None:
        return rest
    if required and required[0] in (None, 1):
        rest = _match_shape(actual, required[1:], True)
        return None if rest is None else (1, *rest)
    return None


def _is_number(value: Any) -> bool:
    return isinstance(value, _NUMBER_TYPES) and not isinstance(value, np.timedelta64)


def _contains_only_numbers(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_contains_only_numbers, value))
    if isinstance(value, np.ndarray) or is_table(value):
        array = np.asarray(value)
        kind = array.dtype.kind
        return kind in "biufc" or (kind == "O" and all(map(_contains_only_numbers, array.flat)))
    return _is_number(value)


def _is_index(value: Any) -> bool:
    return is_pandas_type(type(value)) and type(value).__name__.endswith("Index")


def _locate_item(location: Location, container: Any, key: Any) -> Location:
    """Items of a list share a scale, unless they are arrays. Those of other containers do not."""
    if isinstance(container, list) and not isinstance(container[key], np.ndarray):
        return Location(location.call_site, location.part, key)
    return Location(location.call_site, (*location.part, key))


def _locate_element(location: Location, array: NDArray[Any], index: int) -> Location:
    return Location(location.call_site, location.part, index % (array.shape or (1,))[-1])


def _iter_numbers(value: Any, location: Location) -> Iterator[tuple[Location, Any]]:
    """Yield the numbers in `value`, each with the location at which `_compare` compares it."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
        indices = np.flatnonzero(value)
        if len(indices) > _MAX_SAMPLE_SIZE:
            indices = np.random.default_rng(0).choice(indices, _MAX_SAMPLE_SIZE, replace=False)
        for index in indices.tolist():
            yield _locate_element(location, value, index), value.item(index)
    elif isinstance(value, list | tuple | dict | frozendict):
        for key, item in enumerate(value) if isinstance(value, Sequence) else value.items():
            yield from _iter_numbers(item, _locate_item(location, value, key))
    elif is_table(value) and value.ndim == 2:
        yield from _iter_numbers(tuple(column for _, column in value.items()), location)
    elif isinstance(value, np.ndarray) or is_table(value) or _is_index(value):
        yield from _iter_numbers(value.tolist(), location)
    elif _is_number(value) and not isinstance(value, Decimal):
        yield location, _to_builtin(value)


def _compare(
    actual: Any, expected: Any, tolerance: Tolerance, location: Location
) -> Difference | None:
    actual, expected = unwrap_base_value(actual), unwrap_base_value(expected)
    if isinstance(expected, np.ndarray):
        if expected.dtype.kind in "biufc":
            return _compare_arrays(actual, expected, tolerance, location)
        expected = expected.tolist()
    if isinstance(expected, tuple | list):
        return _compare_sequences(actual, expected, tolerance, location)
    if _is_number(expected):
        return _compare_numbers(actual, expected, tolerance, location)
    if isinstance(expected, dict | frozendict):
        if not isinstance(actual, dict | frozendict):
            return _report_type(actual, expected)
        return _compare_keys(actual.keys(), expected.keys()) or _compare_items(
            actual, expected, tolerance, location
        )
    if is_table(expected):
        return _compare_tables(actual, expected, tolerance, location)
    if _is_index(expected):
        actual = actual.tolist() if _is_index(actual) else actual
        return _compare_sequences(actual, expected.tolist(), tolerance, location)
    if isinstance(expected, set | frozenset) and isinstance(actual, set | frozenset):
        return _compare_keys(actual, expected)
    if type(actual) is not type(expected):
        return _report_type(actual, expected)
    if actual is expected or actual == expected:
        return None
    return (_report_text if type(expected) is str else _report_value)(actual, expected)


def _report_type(actual: Any, expected: Any) -> Difference:
    return Difference(
        (), lambda: f"is {describe_value(actual)}, expected {describe_value(expected)}"
    )


def _report_value(actual: Any, expected: Any, *path: Any) -> Difference:
    def describe() -> str:
        texts = format_brief(actual), format_brief(expected)
        if texts[0] == texts[1] and isinstance(expected, float) and _is_number(actual):
            texts = str(actual), str(expected)  # They differ after the sixth digit.
        return "is {}, expected {}".format(*texts)

    return Difference(path, describe)


def _report_shape(actual: tuple[int, ...], expected: tuple[int, ...]) -> Difference:
    note = "" if expected else ", a single number"
    return Difference((), lambda: f"has shape {actual}, expected {expected}{note}")


def _report_text(actual: str, expected: str) -> Difference:
    if max(len(actual), len(expected)) < 30:
        return _report_value(actual, expected)
    pairs = enumerate(zip(actual, expected, strict=False))
    start = next((index for index, (a, b) in pairs if a != b), min(len(actual), len(expected)))
    end = start + 20
    return _report_value(actual[start:end], expected[start:end], _IndexText(f"{start}:{end}"))


def _to_builtin(number: Any) -> Any:
    if isinstance(number, np.generic):
        return number.item()
    return Fraction(number) if isinstance(number, Decimal) and number.is_finite() else number


def _compare_numbers(
    actual: Any, expected: Any, tolerance: Tolerance, location: Location
) -> Difference | None:
    if not isinstance(actual, _NUMBER_TYPES):
        array = to_numeric_array(actual)
        if array is None or array.size != 1:
            return _report_type(actual, expected)
        if array.ndim and not tolerance.squeeze:
            return _report_shape(array.shape, ())
        actual = np.asarray(actual).item()
    try:
        if tolerance.accepts(_to_builtin(actual), _to_builtin(expected), location):
            return None
    except ArithmeticError, TypeError, ValueError:
        pass
    return _report_value(actual, expected)


def _compare_arrays(
    actual: Any, expected: NDArray[Any], tolerance: Tolerance, location: Location
) -> Difference | None:
    array = to_numeric_array(actual)
    if array is None:
        return _report_type(actual, expected)
    if _get_shape(actual, array, expected.shape) != expected.shape and not (
        tolerance.squeeze and array.squeeze().shape == expected.squeeze().shape
    ):
        return _report_shape(array.shape, expected.shape)
    left, right = array.ravel(), expected.ravel()
    indices: Any = range(right.size)
    if right.size > _MAX_LOOP_SIZE:  # Leave out the elements that certainly match.
        is_close = left == right
        if right.dtype.kind in "fc":
            rtol = MIN_RTOL if tolerance.rtol is None else tolerance.rtol
            with np.errstate(all="ignore"):
                wide = right.astype(np.promote_types(right.dtype, float), copy=False)
                is_close = np.isclose(left, wide, rtol, tolerance.atol or 0, equal_nan=True)
        indices = np.flatnonzero(~is_close)
        left, right = left[indices], right[indices]
    for index, one, other in zip(indices, left.tolist(), right.tolist(), strict=True):
        if one != other and _compare_numbers(
            one, other, tolerance, _locate_element(location, expected, index)
        ):
            text = _IndexText(", ".join(map(str, np.unravel_index(index, expected.shape))))
            return _report_value(one, other, *([text] if text else []))
    return None


def _compare_sequences(
    actual: Any, expected: Any, tolerance: Tolerance, location: Location
) -> Difference | None:
    original = actual
    if isinstance(actual, np.ndarray) and actual.ndim:
        if tolerance.squeeze and len(actual) != len(expected) and actual.squeeze().ndim:
            actual = actual.squeeze()
        actual = actual.tolist() if actual.dtype.kind in "SUmM" else actual
    elif not isinstance(actual, tuple | list):
        return _report_type(actual, expected)
    difference: Difference | None
    if len(actual) != len(expected):
        difference = Difference((), lambda: f"has length {len(actual)}, expected {len(expected)}")
    else:
        difference = _compare_items(actual, expected, tolerance, location)
    if difference and not tolerance.squeeze:
        left, right = to_numeric_array(original), to_numeric_array(expected)
        if left is not None and right is not None and left.ndim != right.ndim and left.size:
            return _report_shape(left.shape, right.shape) if right.size else difference
    return difference


def _compare_items(
    actual: Any, expected: Any, tolerance: Tolerance, location: Location
) -> Difference | None:
    for key, item in enumerate(expected) if isinstance(expected, Sequence) else expected.items():
        if inner := _compare(actual[key], item, tolerance, _locate_item(location, expected, key)):
            return Difference((key, *inner.path), inner.describe)
    return None


def _compare_keys(actual: Any, expected: Any) -> Difference | None:
    if missing := expected - actual:
        return Difference((), lambda: f"lacks {min(map(format_brief, missing))}")
    if extra := actual - expected:
        return Difference((), lambda: f"should not have {min(map(format_brief, extra))}")
    return None


def _compare_tables(
    actual: Any, expected: Any, tolerance: Tolerance, location: Location
) -> Difference | None:
    """Compare labels, their order and values, but not storage types or the name of a Series."""
    if type(actual) is not type(expected):
        return _report_type(actual, expected)
    for axis in ("columns", "index")[-expected.ndim :]:
        left, right = getattr(actual, axis).tolist(), getattr(expected, axis).tolist()
        if find_difference(left, right, tolerance.rtol, tolerance.atol):
            message = f"has the {axis} {format_brief(left)}, expected {format_brief(right)}"
            return Difference((), message.__str__)
    if expected.ndim == 2:
        labels = expected.columns
        left, right = (tuple(column for _, column in table.items()) for table in (actual, expected))
    else:
        labels = expected.index
        left, right = (s.astype(object).where(s.notna(), None).tolist() for s in (actual, expected))
    if inner := _compare_items(left, right, tolerance, location):
        index = inner.path[0]
        if left[index] is None or right[index] is None:  # Any of pandas' missing values.
            return _report_value(actual.iloc[index], expected.iloc[index], labels[index])
        return Difference((labels[index], *inner.path[1:]), inner.describe)
    return None
