"""A matplotlib figure as plain data, the same for equivalent ways to draw it.

The tuples have the fields of the classes in `grader.sandbox.figures`. matplotlib is imported on
demand, so artists are recognized by the names of their classes.
"""

import contextlib
import importlib
from typing import Any

import numpy as np

_SIGNIFICANT_DIGITS = 10
_NO_STYLE = ("None", "none", " ", "", None)

type _Point = tuple[float, float]


def describe_figure(figure: Any) -> tuple[Any, ...]:
    """Return the title of `figure`, and its axes that hold data in reading order."""
    drawn = [axes for axes in figure.axes if axes.has_data() and axes.get_label() != "<colorbar>"]
    drawn.sort(key=_get_reading_position)
    title = figure.get_suptitle().strip()
    if len(drawn) == 1 and not _get_title(drawn[0]):
        return "", (_describe_axes(drawn[0], title),)
    return title, tuple(_describe_axes(axes, _get_title(axes)) for axes in drawn)


def _get_reading_position(axes: Any) -> tuple[float, float]:
    box = axes.get_position(original=True)
    return -round(box.y1, 1), round(box.x0, 2)


def _get_title(axes: Any) -> str:
    return " ".join(axes.get_title(side) for side in ("left", "center", "right")).strip()


def _describe_axes(axes: Any, title: str) -> tuple[Any, ...]:
    entries = _list_legend_entries(axes)
    lines: list[tuple[Any, ...]] = []
    points: list[_Point] = []
    images = [_describe_image(image.get_array()) for image in axes.images]
    bars = _describe_bars(axes)
    described = {bar for container in axes.containers for bar in _list_bars(container)}
    wedges = [patch for patch in axes.patches if _is_instance(patch, "Wedge")]
    other_count = len({*axes.patches} - described - {*wedges})
    for line in filter(lambda line: line.get_visible(), axes.lines):
        if (
            line.get_linestyle() not in _NO_STYLE
            and line.get_linewidth()
            and len(line.get_xydata()) > 1
        ):
            lines.append(_describe_line(_get_line_points(line), _find_label(line, entries)))
        elif line.get_marker() not in _NO_STYLE:
            points += _get_line_points(line)
    for collection in axes.collections:
        if _is_instance(collection, "PathCollection"):
            points += _round_points(collection.get_offsets())
        elif _is_instance(collection, "LineCollection"):
            lines += [_describe_line(_round_points(part), "") for part in collection.get_segments()]
        elif _is_instance(collection, "QuadMesh", "PolyQuadMesh"):
            images.append(_describe_image(collection.get_array()))
        else:
            other_count += 1
    return (
        title,
        axes.get_xlabel().strip() or axes.figure.get_supxlabel().strip(),
        axes.get_ylabel().strip() or axes.figure.get_supylabel().strip(),
        axes.get_xscale(),
        axes.get_yscale(),
        tuple(sorted({text for text, _ in entries})),
        tuple(sorted(line for line in lines if line[0])),
        tuple(sorted(points)),
        bars,
        tuple(round(float(abs(wedge.theta2 - wedge.theta1)) / 360, 6) for wedge in wedges),
        tuple(images),
        other_count,
    )


def _is_instance(value: Any, *class_names: str) -> bool:
    return any(kind.__name__ in class_names for kind in type(value).__mro__)


def _round_number(number: Any) -> float:
    return float(f"{float(number):.{_SIGNIFICANT_DIGITS}g}") + 0.0


def _round_points(array: Any) -> list[_Point]:
    """Return the rows of `array` that are drawn, which are those without NaN or a mask."""
    rows = np.ma.filled(np.ma.asarray(array, float), np.nan).reshape(-1, 2)
    return [
        (_round_number(x), _round_number(y)) for x, y in rows[np.isfinite(rows).all(1)].tolist()
    ]


def _get_line_points(line: Any) -> list[_Point]:
    rows = np.array(line.get_xydata(), float)
    # pandas draws a regular time series in the unit of its frequency, which it keeps on the axes.
    if (
        frequency := getattr(line.axes, "freq", None)
    ) and line.get_transform() is line.axes.transData:
        pandas, dates = map(importlib.import_module, ("pandas", "matplotlib.dates"))
        with contextlib.suppress(ValueError, TypeError):
            periods = pandas.PeriodIndex.from_ordinals(rows[:, 0].astype(int), freq=frequency)
            rows[:, 0] = dates.date2num(periods.to_timestamp())
    return _round_points(rows)


def _describe_line(points: list[_Point], label: str) -> tuple[Any, ...]:
    points = min(points, points[::-1])
    return tuple(x for x, _ in points), tuple(y for _, y in points), label


def _list_legend_entries(axes: Any) -> list[tuple[str, Any]]:
    legends = [axes.get_legend()] if axes.get_legend() else axes.figure.legends
    return [
        (text.get_text().strip(), handle)
        for legend in legends
        if legend.get_visible()
        for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=False)
    ]


def _find_label(line: Any, entries: list[tuple[str, Any]]) -> str:
    """Return the text of the legend entry that looks like `line`."""
    to_rgba = importlib.import_module("matplotlib.colors").to_rgba

    def get_style(artist: Any) -> tuple[Any, ...]:
        return to_rgba(artist.get_color()), artist.get_linestyle(), artist.get_marker()

    texts = [
        text
        for text, handle in entries
        if _is_instance(handle, "Line2D") and get_style(handle) == get_style(line)
    ]
    return line.get_label().strip() if line.get_label().strip() in texts else [*texts, ""][0]


def _list_bars(container: Any) -> list[Any]:
    return list(container) if _is_instance(container, "BarContainer") else []


def _describe_bars(axes: Any) -> tuple[tuple[Any, ...], ...]:
    bars = []
    for container in filter(_list_bars, axes.containers):
        is_horizontal = container.orientation == "horizontal"
        categories = _get_categories(axes.yaxis if is_horizontal else axes.xaxis)
        for bar in container:
            x, y, width, height = map(float, (*bar.get_xy(), bar.get_width(), bar.get_height()))
            if is_horizontal:
                x, y, width, height = y, x, height, width
            if width and np.isfinite([x, y, width, height]).all():
                centre = round(x + width / 2, 12)
                position = _find_category(categories, centre)
                values = _round_number(height), _round_number(y), is_horizontal
                bars.append((centre, y, (position, *values)))
    return tuple(bar for *_, bar in sorted(bars, key=lambda entry: entry[:2]))


def _get_categories(axis: Any) -> dict[float, float | str]:
    """Return the labels of `axis` by position, unless they only show the positions."""
    if not _is_instance(axis.get_major_locator(), "FixedLocator", "StrCategoryLocator"):
        return {}
    positions = list(axis.get_majorticklocs())
    labels = axis.get_major_formatter().format_ticks(positions)
    categories = dict(zip(positions, map(_parse_category, labels), strict=True))
    is_numeric = _is_instance(axis.get_major_formatter(), "ScalarFormatter", "LogFormatter")
    return {} if is_numeric or all(p == label for p, label in categories.items()) else categories


def _parse_category(label: object) -> float | str:
    with contextlib.suppress(ValueError):  # pandas draws numbers as categories.
        if np.isfinite(number := _round_number(str(label))):
            return number
    return str(label).strip()


def _find_category(categories: dict[float, float | str], centre: float) -> float | str:
    if not categories:
        return _round_number(centre)
    return categories[min(categories, key=lambda position: abs(position - centre))]


def _describe_image(array: Any) -> tuple[Any]:
    return (np.ma.filled(np.ma.asarray(array, float), np.nan),)
