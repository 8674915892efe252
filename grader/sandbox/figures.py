"""The figures that student code draws, as plain data."""

from typing import Any, NamedTuple

import numpy as np

from grader.sandbox.errors import InvalidReplyError
from grader.sandbox.module_proxy import ModuleProxy, request_call
from grader.sandbox.programs import abort_if_incomplete, convert_reply, request_program


class Line(NamedTuple):
    """A line through the points (`x`, `y`), from the end with the lower x."""

    x: tuple[float, ...]
    y: tuple[float, ...]
    label: str  # In the legend. Empty without one.


class Bar(NamedTuple):
    """One bar of a bar chart or a histogram."""

    position: float | str  # Its category, or its centre.
    value: float  # Its length.
    base: float  # Where it starts. Not 0 if it is stacked.
    is_horizontal: bool


class Image(NamedTuple):
    """The values of an image or a colour mesh."""

    values: Any  # A float array.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Image) and np.array_equal(self.values, other.values, True)

    def __ne__(self, other: object) -> bool:
        return not self == other


class Axes(NamedTuple):
    """One plot. Colours, styles, limits and the order of drawing are not part of it."""

    title: str
    xlabel: str
    ylabel: str
    xscale: str
    yscale: str
    legend: tuple[str, ...]  # Sorted.
    lines: tuple[Line, ...]  # Sorted.
    points: tuple[tuple[float, float], ...]  # Of all scatter plots, sorted.
    bars: tuple[Bar, ...]  # In the order of their axis.
    wedges: tuple[float, ...]  # The shares in a pie chart.
    images: tuple[Image, ...]
    other_count: int  # Shapes of other kinds, such as filled areas.


class Figure(NamedTuple):
    """One figure. The title of a figure with one untitled plot is the title of that plot."""

    title: str
    axes: tuple[Axes, ...]  # Those that hold data, from the top left.


def get_figures(source: Any, /, *arguments: Any, **keywords: Any) -> list[Figure]:
    """Return the matplotlib figures that `source` draws, without the empty ones.

    Args:
        source: A function of `student` or `reference`, or one of these modules. A module's whole
            file is run as a program.
        arguments: The positional arguments of the function. It gets copies.
        keywords: Its keyword arguments.
    """
    __tracebackhide__ = True
    if type(source) is not ModuleProxy:
        reply = request_call("draw_call", source, (False, *arguments), keywords)
        figures = convert_reply(reply, list[Figure])
    elif arguments or keywords:
        raise TypeError("get_figures() takes arguments for a function, but `source` is a module.")
    else:
        reply_type = tuple[list[Figure], bytes]
        client, (figures, error) = request_program(source, "draw_program", (False,), reply_type)
        abort_if_incomplete(client, error)
    images = [image.values for figure in figures for axes in figure.axes for image in axes.images]
    if not all(type(values) is np.ndarray and values.dtype == float for values in images):
        raise InvalidReplyError
    return list(figures)
