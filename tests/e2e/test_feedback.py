"""What a student is told about a failure: its line, its cause and the function to blame."""

import json
import re

import pytest
from support import (
    build_course,
    grade_class,
    index_checks_by_name,
    run_grader,
    run_json,
    write_files,
)

SOLUTION = """
    import numpy as np


    def count_above(values, limit):
        return sum(value > limit for value in values)


    def find_largest(values):
        return max(values, default=None)


    def project(X, W):
        return X @ W.T


    def squash(z):
        return np.maximum(np.exp(-z), 0.5) ** 2


    def square(n):
        return n * n


    def sum_squares(n):
        return sum(square(i) for i in range(1, n + 1))
"""
CHECKS = """
    import numpy as np
    import pytest
    from hypothesis import given, settings, strategies as st

    from grader import assert_close

    numbers = st.lists(st.integers(-5, 5), max_size=6)


    @settings(max_examples=40)
    @given(values=numbers, limit=st.integers(-2, 2))
    def test_count_above(student, reference, values, limit):
        assert student.count_above(values, limit) == reference.count_above(values, limit)


    def test_find_largest(student):
        assert student.find_largest([1, 3, 2]) == 3
        assert student.find_largest([4, 1]) == 4
        assert student.find_largest([-4, -1]) == -1
        assert student.find_largest([]) is None


    @pytest.mark.parametrize("rows", [1, 4])
    def test_project(student, reference, rows):
        X, W = np.arange(rows * 3.0).reshape(rows, 3) + 0.5, np.arange(6.0).reshape(2, 3)
        assert_close(student.project(X, W), reference.project(X, W))


    def test_squash(student, reference):
        z = np.array([-1.0, 0.25, 2.0])
        assert_close(student.squash(z), reference.squash(z))


    @pytest.mark.parametrize("n", [0, 3, 7])
    def test_square(student, n):
        assert student.square(n) == n * n


    @pytest.mark.parametrize("n", [1, 4, 5])
    def test_sum_squares(student, n):
        assert student.sum_squares(n) == n * (n + 1) * (2 * n + 1) // 6


    def test_sum_squares_of_ten(student):
        assert student.sum_squares(10) == 385


    def test_sum_no_squares(student):
        assert student.sum_squares(0) == 0
"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    files = {"solutions/lab.py": SOLUTION, "exercises/checks/test_lab.py": CHECKS}
    return build_course(tmp_path_factory.mktemp("course"), files)


def run_source(course, directory, source, *names):
    return run_json(course, "--submission", write_files(directory, {"lab.py": source}), *names)


def list_marked_lines(source):
    lines = source.lstrip("\n").split("\n")
    return [number for number, line in enumerate(lines, 1) if line.endswith("# Fault.")]


FAULTS = [
    """
    import numpy as np

    def count_above(values, limit):
        count = 0
        for value in values:
            if value >= limit:  # Fault.
                count += 1
        return count

    def find_largest(values):
        best = values[0]  # Fault.
        for value in values:
            if value > best:
                best = value
        return best

    def project(X, W):
        product = X @ W  # Fault.
        return product

    def add_up(numbers):
        total = 0
        for number in numbers:
            total = number  # Fault.
        return total

    def sum_squares(n):
        return add_up([i * i for i in range(n + 1)])
    """,
    """
    def count_above(values, limit):
        count = 0
        for value in values[1:]:  # Fault.
            if value > limit:
                count += 1
        print(count)  # Fault.

    def square(n):
        return n ^ 2  # Fault.

    def sum_squares(n):
        total = 0
        while n > 0:
            total += n * n
        n -= 1  # Fault.
        return total
    """,
]


@pytest.mark.parametrize("source", FAULTS)
def test_suspect_lines_are_the_faulty_lines(course, tmp_path, source):
    result = run_source(course, tmp_path, source)
    suspects = {tuple(s.items()) for check in result["checks"] for s in check["suspect_lines"]}
    assert suspects == {(("file", "lab.py"), ("line", n)) for n in list_marked_lines(source)}
    assert {check["repair"] for check in result["checks"]} == {None}


def test_localization_repeats_and_changes_nothing_else(course, tmp_path):
    result = run_source(course, tmp_path, FAULTS[0])
    assert result == run_source(course, tmp_path, FAULTS[0])
    for check in result["checks"]:
        check["suspect_lines"] = check["suspect_advice"] = []
    assert result == run_source(course, tmp_path, FAULTS[0], "--no-locate-faults")


def test_no_line_is_named_without_evidence(course, tmp_path):
    source = "def find_largest(values):\n    return 'many'\ndef square(n):\n    return 42\n"
    assert not any(c["suspect_lines"] for c in run_source(course, tmp_path, source)["checks"])


def test_reports_name_the_line_but_not_the_repair(course, tmp_path):
    write_files(tmp_path, {"lab.py": FAULTS[0]})
    options = ("--course", course, "--submission", tmp_path / "lab.py")
    run_grader("report", *options, "--out", tmp_path / "report.html")
    for text in (run_grader("run", *options).stdout, (tmp_path / "report.html").read_text("utf-8")):
        assert "lab.py, line 6: check the comparison" in text
        assert "value > limit" not in text and "value &gt; limit" not in text


def make_notebook(*sources):
    cells = [{"cell_type": "code", "source": source} for source in sources]
    return json.dumps({"nbformat": 4, "cells": cells})


def test_notebook_lines_count_within_the_cell(course, tmp_path):
    cells = ["print(sum(range(9)))", "\ndef square(n):\n    return n + n"]
    cells += ["def find_largest(values):\n    return max(values, default=None)", "find_largest = 3"]
    write_files(tmp_path, {"lab.ipynb": make_notebook(*cells)})
    checks = index_checks_by_name(run_json(course, "--submission", tmp_path))
    expected = {"file": "lab.ipynb", "line": 3, "cell": "lab.ipynb, cell 2"}
    assert checks["test_square"]["suspect_lines"] == [expected]
    assert "overwritten in lab.ipynb, cell 4" in checks["test_find_largest"]["diagnosis"]


def test_exception_shows_callers_values_and_suggestion(course, tmp_path):
    source = """
        def multiply(left, right):
            return left @ right

        def project(X, W):
            return multiply(X, W)

        def square(n):
            result = n * n
            return reslt

        def find_largest(values):
            print(*range(50), sep="\\n")
            return values[len(values)]
    """
    checks = index_checks_by_name(run_source(course, tmp_path, source))
    failure = checks["test_project"]["failure"]
    assert failure["callers"] == "lab.py, line 5: return multiply(X, W)"
    assert "(1, 3)" in failure["values"] and "(2, 3)" in failure["values"]
    assert "transpose" in checks["test_project"]["diagnosis"]
    assert "Did you mean: 'result'?" in checks["test_square"]["message"]
    failure = checks["test_find_largest"]["failure"]
    assert failure["values"] == "values = [1, 3, 2]"
    assert "grader debug find_largest" in failure["output"]


def test_common_errors_are_explained(course, tmp_path):
    bodies = {
        "np.where": "return z if z > 0 else 0",
        "`**`": "return z ^ z",
        "`math`": "return math.exp(-z)",
        "holds integers": "total = np.array([0, 0, 0]); total += z",
        "last axis": "return z * np.ones(2)",
        "never runs": "raise NotImplementedError\n    return z",
    }
    header = "import math\nimport numpy as np\ndef squash(z):\n    "
    submissions = {f"s{i}": {"lab.py": header + body} for i, body in enumerate(bodies.values())}
    results = grade_class(course, tmp_path, submissions, "--jobs", 1)
    for index, phrase in enumerate(bodies):
        check = index_checks_by_name(results[f"s{index}"])["test_squash"]
        assert phrase in check["diagnosis"]
        assert check["suspect_lines"] == []


def test_selected_function_blames_its_helper(course, tmp_path):
    source = """
        def square(n):
            return n + n

        def sum_squares(n):
            return sum(map(square, range(n + 1)))
    """
    result = run_source(course, tmp_path, source, "sum_squares")
    assert (result["max_score"], result["notes"]) == (3, [])
    assert index_checks_by_name(result)["test_sum_squares"]["fix_first"] == "square"
    assert [check["suspect_lines"][0]["line"] for check in result["helper_checks"]] == [2]
    report = run_grader("run", "sum_squares", "--course", course, "--submission", tmp_path).stdout
    assert "Next to fix: square" in report


def test_endless_loop_is_waited_for_once_and_costs_only_its_checks(course, tmp_path):
    source = "def sum_squares(n):\n    while n > 0:\n        n += 1\n    return 0\n"
    checks = index_checks_by_name(run_source(course, tmp_path, source, "sum_squares"))
    assert [check["status"] for check in checks.values()] == ["timeout", "timeout", "passed"]
    assert "is in a loop that ran past" in checks["test_sum_squares_of_ten"]["message"]


def test_class_feedback_states_the_time_limit(course, tmp_path):
    source = "def count_above(values, limit):\n    while True:\n        pass\n"
    result = grade_class(course, tmp_path, {"ann": {"lab.py": source}}, "--jobs", 1)["ann"]
    assert "time limit of 1 s" in index_checks_by_name(result)["test_count_above"]["message"]


def test_next_step_names_file_line_lesson_and_questions(tmp_path):
    course = tmp_path / "course"
    run_grader("init", course)
    assert "grader run" in (course / "README.md").read_text("utf-8")
    path = course / "exercises" / "perceptron_update.py"
    text = path.read_text("utf-8")
    line = text[: text.index("raise NotImplementedError")].count("\n") + 1
    report = run_grader("run", "predict", cwd=course).stdout
    assert f"exercises/perceptron_update.py:{line}" in report
    assert "exercises/lessons/perceptron_update.md" in report
    path.write_text(text.replace("raise NotImplementedError", "return 1", 1), "utf-8")
    assert "written question" in run_grader("run", "predict", cwd=course).stdout


def test_class_report_groups_students_by_repair(course, tmp_path):
    bodies = {
        "ann": "return len([v for v in values if v >= limit])",
        "bo": "n = 0\n    for item in values:\n        n += item >= limit\n    return n",
    }
    header = "def count_above(values, limit):\n    "
    submissions = {name: {"lab.py": header + body} for name, body in bodies.items()}
    grade_class(course, tmp_path, submissions, "--jobs", 1)
    out = tmp_path / "out"
    run_grader("class-report", out, "--course", course)
    index = (out / "report" / "index.html").read_text("utf-8")
    assert index.count("Change <code>&gt;=</code> to <code>&gt;</code>") == 1
    assert "item &gt; limit" in (out / "report" / "students" / "bo.html").read_text("utf-8")
    assert "check the comparison" not in (out / "feedback" / "bo.txt").read_text("utf-8")

    results = grade_class(course, tmp_path, {}, "--locate-faults", "--jobs", 1)
    suspects = index_checks_by_name(results["bo"])["test_count_above"]["suspect_lines"]
    assert suspects == [{"file": "lab.py", "line": 4}]
    assert "check the comparison" in (out / "feedback" / "bo.txt").read_text("utf-8")
    for path in [*out.glob("feedback/*"), *out.glob("results/*")]:
        assert not re.search("item (>|&gt;) limit", path.read_text("utf-8"))
