"""How far a number may be from the expected one.

The default absolute tolerance depends on all the values that a check expects at one `assert_close`
call. Few comparisons need it, so they pass provisionally until those values are known.
"""

import contextlib
import math
import struct
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, NamedTuple

MIN_RTOL, _FLOAT32_RTOL, _MAX_RTOL = 1e-6, 2e-5, 1e-4
_MAX_RTOL_ERROR = 0.004  # Larger errors get the smaller rtol: a cent or an hour is not rounding.
_UNIT_ATOL = 1e-6  # Enough for float32 arithmetic on numbers near 1.
_MIN_SAMPLES = 3


class Location(NamedTuple):
    """A number's position. Parts have independent scales; the columns of a part share one."""

    call_site: Hashable = None
    part: tuple[Hashable, ...] = ()
    column: int = 0


class ProvisionalMatch(NamedTuple):
    """Two numbers that match if the absolute tolerance is at least `required_atol`."""

    required_atol: float
    actual: Any
    expected: Any


class AnswerScales:
    """The magnitudes that one check expects, and the absolute tolerances that follow from them.

    In the states "unknown" and "collecting", comparisons that depend on them pass provisionally.
    """

    def __init__(self, state: Literal["unknown", "collecting", "complete"]) -> None:
        self.state = state
        self.provisional: dict[tuple[Location, bool], ProvisionalMatch] = {}
        self._magnitudes: defaultdict[Location, list[float]] = defaultdict(list)
        self._call_counts: Counter[Hashable] = Counter()
        self._atols: dict[tuple[Location, bool], float] = {}
        self._parts: dict[tuple[Hashable, ...], list[float]] = {}

    @contextlib.contextmanager
    def activate(self) -> Iterator[AnswerScales]:
        """Make `assert_close` use these scales within the context."""
        token = ACTIVE_SCALES.set(self)
        try:
            yield self
        finally:
            ACTIVE_SCALES.reset(token)

    def add_answer(self, call_site: Hashable, numbers: Iterable[tuple[Location, Any]]) -> None:
        """Add the `numbers` of one value that is expected at `call_site`."""
        self._call_counts[call_site] += 1
        for location, number in numbers:
            with contextlib.suppress(OverflowError):
                magnitude = float(abs(number))
                if magnitude < math.inf and not _is_zero(magnitude):
                    self._magnitudes[location].append(magnitude)

    def accepts(self, location: Location, match: ProvisionalMatch) -> bool:
        """Return whether the default absolute tolerance at `location` covers `match`."""
        key = (location, not isinstance(match.expected, int) and _is_zero(abs(match.expected)))
        if self.state == "complete":
            if key not in self._atols:
                self._atols[key] = self._compute_atol(*key)
            return match.required_atol <= self._atols[key]
        if not match.required_atol <= (math.inf if key[1] else _UNIT_ATOL):
            return False
        if match.required_atol >= self.provisional.get(key, match).required_atol:
            self.provisional[key] = match
        return True

    def confirm_matches(self) -> None:
        """End collection, and raise AssertionError if a provisional match does not hold."""
        self.state = "complete"
        for (location, _), match in self.provisional.items():
            if not self.accepts(location, match):
                raise AssertionError(
                    f"assert_close got {match.actual!r}, expected {match.expected!r}: the "
                    "difference is too large for the scale of this check's expected values."
                )

    def _compute_atol(self, location: Location, is_zero: bool) -> float:
        if not self._parts:
            for other, values in self._magnitudes.items():
                self._parts.setdefault(other[:2], []).extend(values)
                self._parts.setdefault(other[:1], []).extend(values)
            for values in self._parts.values():
                values.sort()
        part = self._parts.get(location[:2])
        if not part or (len(part) < _MIN_SAMPLES and _is_noise(part, self._parts[location[:1]])):
            return _UNIT_ATOL
        scale = _estimate_scale(part)
        column = self._magnitudes.get(location, [])
        if len(column) >= max(_MIN_SAMPLES, self._call_counts[location.call_site] / 2):
            if _is_noise(column, part):
                return _UNIT_ATOL
            scale = min(max(scale, min(column)), max(column))
        atol = min(_UNIT_ATOL, _MAX_RTOL * scale)
        if is_zero and len(set(part)) >= _MIN_SAMPLES:  # Large operands cancel less exactly.
            return max(atol, MIN_RTOL * part[0])
        return atol


ACTIVE_SCALES: ContextVar[AnswerScales | None] = ContextVar("ACTIVE_SCALES", default=None)


@dataclass(slots=True)
class Tolerance:
    """The options of one comparison. `None` selects the default `rtol` or `atol`."""

    rtol: float | None
    atol: float | None
    squeeze: bool
    scales: AnswerScales

    def accepts(self, actual: Any, expected: Any, location: Location) -> bool:
        """Return whether the built-in number `actual` matches `expected` at `location`."""
        if actual == expected:
            return True
        if expected - expected != 0:  # Infinite, or NaN, which only NaN matches.
            return bool(actual != actual and expected != expected)
        is_exact = isinstance(expected, Fraction)
        if is_exact and self.rtol is None and self.atol is None:
            return False
        excess = abs(actual - expected)
        if not isinstance(expected, int):
            if self.rtol is not None or is_exact:
                excess -= (self.rtol or 0) * abs(expected)
            else:
                rtol = _FLOAT32_RTOL if _is_float32(actual) else MIN_RTOL
                size = abs(expected)
                excess -= max(rtol * size, min(_MAX_RTOL * size, _MAX_RTOL_ERROR))
        if self.atol is not None or is_exact or excess <= 0:
            return bool(excess <= (self.atol or 0))
        return self.scales.accepts(location, ProvisionalMatch(excess, actual, expected))


def _estimate_scale(magnitudes: list[float]) -> float:
    """Return the typical size of the sorted `magnitudes`, without outliers in either direction."""
    # st.floats() generates many negligible numbers.
    negligible = 1e-30 * min(1, magnitudes[3 * (len(magnitudes) - 1) // 4])
    significant = [magnitude for magnitude in magnitudes if magnitude >= negligible]
    median = largest = significant[(len(significant) - 1) // 2]
    # The tail of a function such as 1 - tanh(x)**2 has the rounding error of its larger values.
    # Values beyond a gap that is wider than everything below it are a different quantity.
    for magnitude in significant[len(significant) // 2 : -1]:
        if magnitude / largest > max(1e3, largest / significant[0]):
            break
        largest = magnitude
    return max(median, largest * MIN_RTOL / _MAX_RTOL)


def _is_float32(number: Any) -> bool:
    """Return whether `number` can be the result of single-precision arithmetic."""
    parts = (number.real, number.imag)
    return abs(number) < 3e38 and struct.unpack("2f", struct.pack("2f", *parts)) == parts


def _is_zero(magnitude: float) -> bool:
    """Return whether `magnitude` is 0, or a rounding residue such as `3 * 0.1 - 0.3`.

    A residue is a few units in the last place of its operands, possibly divided by a count. Its
    mantissa is therefore a ratio of small integers, unlike that of a computed small quantity.
    """
    if not 1e-20 < magnitude < 1e-11:
        return magnitude == 0
    mantissa = math.frexp(magnitude)[0]
    return abs(Fraction(mantissa).limit_denominator(2**12) - mantissa) < 3e-16


def _is_noise(magnitudes: list[float], sorted_neighbours: list[float]) -> bool:
    """Return whether `magnitudes` have the size of float64 rounding errors of their neighbours."""
    return 1e-17 < max(magnitudes) / sorted_neighbours[-1] < 1e-14
