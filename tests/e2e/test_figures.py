"""Figures of a call and of the top level, and their pictures in feedback."""

import base64

import nbformat
from msgspec import convert
from support import build_course, get_check_statuses, grade_class

from grader.model.result import Result
from grader.reporting.notebook import render_display_data

FILES = {
    "solutions/squares.py": """
        import matplotlib.pyplot as plt

        def plot_squares(n):
            plt.plot([i * i for i in range(n)])

        if __name__ == "__main__":
            plt.bar(["a"], [2])
    """,
    "exercises/checks/test_squares.py": """
        from hypothesis import given, settings, strategies as st
        from grader import assert_figures, get_figures

        @settings(max_examples=3)
        @given(n=st.integers(3, 9))
        def test_call(student, reference, n):
            figures = [get_figures(module.plot_squares, n) for module in (student, reference)]
            assert_figures(*figures)

        def test_top_level(student):
            (figure,) = get_figures(student)
            assert [bar[:2] for bar in figure.axes[0].bars] == [("a", 2)]
    """,
}
FUNCTION = """import matplotlib.pyplot as plt
def plot_squares(n):
    plt.plot([{} for i in range(n)])
"""


def test_figures_are_graded_and_shown(tmp_path):
    course = build_course(tmp_path / "course", FILES)
    cells = [FUNCTION.format("i**2"), "1 / 0", "%matplotlib inline\nplt.bar('a', 2)"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    submissions = {
        "right": {"squares.py": FUNCTION.format("i**2") + "plt.bar('a', 2)\nplt.show()"},
        "wrong": {"squares.py": FUNCTION.format("2 * i") + "plt.bar('a', 3)"},
        "notebook": {"squares.ipynb": nbformat.writes(notebook)},
    }
    results = grade_class(course, tmp_path, submissions, "--jobs", 1)
    assert {name: set(get_check_statuses(result).values()) for name, result in results.items()} == {
        "right": {"passed"},
        "wrong": {"failed"},
        "notebook": {"passed"},
    }
    assert "y values of line 1" in results["wrong"]["checks"][0]["message"]
    for name, result in results.items():
        page = (tmp_path / f"out/feedback/{name}.html").read_text()
        for check in result["checks"]:
            (figure,) = check["figures"]
            assert base64.b64decode(figure).startswith(b"\x89PNG")
            assert figure in page
            assert figure in render_display_data(convert(result, Result), None)["text/html"]
