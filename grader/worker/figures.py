"""Capturing the matplotlib figures that student code draws."""

import contextlib
import importlib
import io
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from grader.worker.figure_data import describe_figure

_MAX_RENDERED_FIGURES = 4
_MAX_PIXELS = 640  # Of the longer side of a rendered figure.


@contextlib.contextmanager
def capture_figures(*, render: bool) -> Iterator[tuple[list[Any], list[Any]]]:
    """Yield the figures that are created inside this context, and a list for their descriptions.

    That list is filled at the end, with plain data or, if `render`, with PNG files. A figure that
    is cleared counts with what it held. Showing a figure closes it, as it does for a user.
    """
    pyplot = importlib.import_module("matplotlib.pyplot")
    figure_class = pyplot.Figure
    manager_class = importlib.import_module("matplotlib.backend_bases").FigureManagerBase
    create, clear, show = figure_class.__init__, figure_class.clear, manager_class.show
    figures: list[Any] = []
    descriptions: list[Any] = []
    found: list[tuple[int, Any]] = []  # With the index of the figure.

    def add_description(figure: Any) -> None:
        is_full = render and len(found) >= _MAX_RENDERED_FIGURES
        if any(axes.has_data() for axes in figure.axes) and not is_full:
            describe = _render_figure if render else describe_figure
            found.append((figures.index(figure), describe(figure)))

    def create_figure(figure: Any, *arguments: Any, **keywords: Any) -> None:
        create(figure, *arguments, **keywords)
        figures.append(figure)

    def clear_figure(figure: Any, *arguments: Any, **keywords: Any) -> None:
        if figure in figures:
            add_description(figure)
        clear(figure, *arguments, **keywords)

    pyplot.close("all")
    figure_class.__init__, figure_class.clear = create_figure, clear_figure
    manager_class.show = lambda manager: pyplot.close(manager.canvas.figure)
    try:
        yield figures, descriptions
        for figure in dict.fromkeys(figures):
            add_description(figure)
        descriptions += [item for _, item in sorted(found, key=lambda entry: entry[0])]
    finally:
        figure_class.__init__, figure_class.clear, manager_class.show = create, clear, show
        pyplot.close("all")


def draw_call(
    function: Callable[..., Any], render: bool, /, *arguments: Any, **keywords: Any
) -> tuple[Any, ...]:
    """Return the descriptions of the figures that `function` creates or returns."""
    with capture_figures(render=render) as (figures, descriptions):
        result = function(*arguments, **keywords)
        parts = result.flat[:100] if type(result) is np.ndarray else result
        artist_class = importlib.import_module("matplotlib.artist").Artist
        for part in parts if type(parts) in (list, tuple, np.ndarray) else [result]:
            if isinstance(part, artist_class) and part.get_figure(root=True):
                figures.append(part.get_figure(root=True))
    return tuple(descriptions)


def _render_figure(figure: Any) -> bytes:
    buffer = io.BytesIO()
    dpi = min(100, _MAX_PIXELS / max(figure.get_size_inches()))
    figure.savefig(buffer, format="png", dpi=dpi, facecolor="white", transparent=False)
    return buffer.getvalue()
