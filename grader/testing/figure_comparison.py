"""Comparison of figures, which names the part that differs."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from grader.sandbox.figures import Axes, Figure
from grader.testing.assertions import find_difference
from grader.testing.output import TextMismatch
from grader.util.formatting import format_brief

_PART_NAMES = {
    "xlabel": "label of the x axis",
    "ylabel": "label of the y axis",
    "xscale": "scale of the x axis",
    "yscale": "scale of the y axis",
    "x": "x values",
    "y": "y values",
    "wedges": "shares of the pie",
    "other_count": "number of other shapes",
    "is_horizontal": "direction (True is horizontal)",
}
_DATA_PARTS = ("lines", "points", "bars", "wedges", "images", "other_count")
_RTOL = 1e-4

type _Part = tuple[str, Any, Any]  # Its name, the actual value and the expected one.


def assert_figures(
    actual: Sequence[Figure], expected: Sequence[Figure], *, ignore: Collection[str] = ()
) -> None:
    """Fail unless the figures `actual` show the data and the text of `expected`.

    Args:
        actual: The student's figures, from `get_figures`.
        expected: The correct ones.
        ignore: Fields of a plot that may differ, such as "title" or "legend".
    """
    __tracebackhide__ = True
    if unknown := set(ignore) - set(Axes._fields):
        raise ValueError(f"`ignore` has {sorted(unknown)}. Choose from: {', '.join(Axes._fields)}.")
    if not expected:
        raise ValueError("`expected` has no figure, so a submission that draws nothing would pass.")
    for name, value, correct in _iter_parts(actual, expected, ignore):
        if find_difference(value, correct, _RTOL):
            shown = _format_part(correct), _format_part(value)
            raise TextMismatch(f"Wrong {name}.", f"{name} {format_brief(value)}", *shown)


def _format_part(value: Any) -> str:
    return "(none)" if isinstance(value, str | tuple) and not value else format_brief(value)


def _iter_parts(
    actual: Sequence[Figure], expected: Sequence[Figure], ignore: Collection[str]
) -> Iterator[_Part]:
    yield "number of figures", len(actual), len(expected)
    for index, (figure, correct) in enumerate(zip(actual, expected, strict=True), 1):
        context = f" in figure {index}" * (len(expected) > 1)
        yield f"number of plots{context}", len(figure.axes), len(correct.axes)
        for number, pair in enumerate(zip(figure.axes, correct.axes, strict=True), 1):
            plot = f" in plot {number}" * (len(correct.axes) > 1)
            for name, value, other in _iter_axes_parts(*pair, ignore):
                yield name + plot + context, value, other
        if "title" not in ignore:
            yield f"title of the figure{context}", figure.title, correct.title


def _iter_axes_parts(actual: Axes, expected: Axes, ignore: Collection[str]) -> Iterator[_Part]:
    # The data comes first, because it is the more important.
    for field in sorted(Axes._fields, key=lambda field: field not in _DATA_PARTS):
        values, correct = getattr(actual, field), getattr(expected, field)
        if field in ignore:
            continue
        if field not in ("lines", "points", "bars", "images"):
            yield _PART_NAMES.get(field, field), values, correct
            continue
        yield f"number of {field}", len(values), len(correct)
        if field == "points":
            values, correct = _sort_points(values), _sort_points(correct)
            if find_difference(values, correct, _RTOL):
                pairs = zip(values, correct, strict=True)
                yield from (("point (x, y)", *pair) for pair in pairs)
            continue
        for index, (item, other) in enumerate(zip(values, correct, strict=True), 1):
            for key in other._fields:
                if key != "label" or "legend" not in ignore:
                    name = f"{_PART_NAMES.get(key, key)} of {field[:-1]} {index}"
                    yield name, getattr(item, key), getattr(other, key)


def _sort_points(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """Return `points` in an order that a rounding error in x seldom changes."""
    return sorted(points, key=lambda point: (float(f"{round(point[0], 9):.5g}"), point[1]))
