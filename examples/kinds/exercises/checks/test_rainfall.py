from grader import assert_figures, get_figures


def test_bars(student, reference):
    """Each month has its bar, and the y axis has its label."""
    millimetres = {"Jan": 78.5, "Feb": 59, "Mar": 61}
    figures = get_figures(student.plot_rainfall, millimetres)
    expected = get_figures(reference.plot_rainfall, millimetres)
    assert_figures(figures, expected, ignore=["title", "xlabel"])
