"""Equivalent ways to draw a plot are equal, and different plots are not."""

import itertools

import matplotlib
import numpy as np
import pandas as pd
import pytest

from grader import assert_figures
from grader.sandbox.figures import Figure
from grader.sandbox.programs import convert_reply
from grader.testing.output import TextMismatch
from grader.worker.figures import draw_call

GROUPS = {
    "line": [
        "plt.plot(x, y)",
        "plt.figure(); plt.subplots()[1].plot(x[::-1], y[::-1], 'r--o', label='a'); plt.show()",
        "pd.Series(y, x).plot(); plt.savefig(io.BytesIO()); plt.clf()",
        "matplotlib.figure.Figure().add_subplot().plot(np.array(x, float), np.array(y) / 49 * 49)",
    ],
    "other line": ["plt.plot(y, x)"],
    "log": ["plt.semilogy(x, y)", "pd.Series(y, x).plot(logy=True)"],
    "title": ["plt.plot(x, y); plt.title('T ')", "plt.plot(x, y); plt.suptitle('T')"],
    "legend": [
        "plt.plot(x, y, label='a'); plt.plot(x, x, label='b'); plt.legend()",
        "plt.plot(x, x); plt.plot(x, y); plt.legend(['b', 'a'])",
        "pd.DataFrame({'a': y, 'b': x}, x).plot()",
    ],
    "swapped legend": ["plt.plot(x, y); plt.plot(x, x); plt.legend(['b', 'a'])"],
    "dates": ["plt.plot(days, y)", "pd.Series(y, days).plot()"],
    "months": ["plt.plot(months, y)", "pd.Series(y, months).plot()"],
    "scatter": [
        "plt.scatter(x, y)",
        "plt.plot(x + [9], y + [np.nan], 'o')",
        "for a, b in zip(x[::-1], y[::-1]): plt.scatter(a, b)",
        "pd.DataFrame({'x': x, 'y': y}).plot.scatter('x', 'y', xlabel='', ylabel='')",
    ],
    "categories": [
        "plt.bar(list('cab'), y)",
        "plt.bar(x, y, 0.3, tick_label=list('cab'))",
        "pd.Series(y, list('cab')).plot.bar()",
    ],
    "other order": ["plt.bar(list('bac'), y[::-1])"],
    "horizontal": ["plt.barh(list('cab'), y)", "pd.Series(y, list('cab')).plot.barh()"],
    "numeric bars": ["plt.bar(x, y)", "pd.Series(y, x).plot.bar()", "plt.bar(x, y); plt.xticks(x)"],
    "stacked": [
        "plt.bar(x, y); plt.bar(x, x, bottom=y)",
        "pd.DataFrame({0: y, 1: x}, x).plot.bar(stacked=True, legend=False)",
    ],
    "histogram": [
        "plt.hist(y, 2)",
        "plt.hist(y, 2); plt.xticks([4, 5, 6], ['4', '5', '6'])",
        "pd.Series(y).hist(bins=2)",
        "counts, edges = np.histogram(y, 2); plt.bar(edges[:-1], counts, 1, align='edge')",
    ],
    "pie": ["plt.pie(y)", "pd.Series(y).plot.pie(startangle=90)"],
    "image": ["plt.imshow(grid); plt.colorbar()", "plt.matshow(grid)", "plt.pcolormesh(grid)"],
    "transposed image": ["plt.imshow(grid.T)"],
    "two figures": [
        "plt.plot(x, y); plt.show(); plt.bar(x, y); plt.show()",
        "plt.plot(x, y); plt.clf(); plt.bar(x, y)",
        "plt.plot(x, y); plt.figure(); plt.bar(x, y); plt.clf()",
    ],
    "two plots": [
        "_, (a, b) = plt.subplots(1, 2); a.plot(x, y); b.bar(x, y)",
        "plt.subplot(122).bar(x, y); plt.subplot(121).plot(x, y)",
    ],
}
PRELUDE = """
import io, matplotlib.pyplot as plt
x, y, grid = [1, 2, 3], [4, 6, 5], np.array([[1, np.nan], [3, 4]])
days, months = (pd.date_range("2026-01-01", periods=3, freq=f) for f in ("D", "MS"))
"""


def draw(code):
    matplotlib.use("Agg")
    namespace = {"np": np, "pd": pd, "matplotlib": matplotlib}
    return convert_reply(draw_call(exec, False, PRELUDE + code, namespace), list[Figure])


@pytest.mark.parametrize("name", [name for name, codes in GROUPS.items() if len(codes) > 1])
def test_equivalent_plots_are_equal(name):
    expected, *others = map(draw, GROUPS[name])
    for actual in others:
        assert_figures(actual, expected)
        assert actual == expected


def test_different_plots_differ():
    figures = [draw(codes[0]) for codes in GROUPS.values()]
    for actual, expected in itertools.permutations(figures, 2):
        assert actual != expected
        with pytest.raises(TextMismatch):
            assert_figures(actual, expected)


def test_ignored_fields_may_differ():
    actual, expected = draw(GROUPS["legend"][0]), draw(GROUPS["swapped legend"][0])
    assert_figures(actual, expected, ignore=["legend"])
    with pytest.raises(ValueError, match="colour"):
        assert_figures(actual, expected, ignore=["colour"])
