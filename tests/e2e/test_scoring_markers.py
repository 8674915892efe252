"""`requires`, `timeout` and partial points, in both kinds of test file."""

import pytest
from support import build_course, grade_class, index_checks_by_name, run_grader, write_files

SOLUTION = """
    import math

    # GIVEN
    def square(n):
        return sum(n for _ in range(n))

    def total(n):
        return square(n) + total(n - 1) if n else math.floor(0.5)
"""
CHECKS = """
    import pytest
    {imports}

    @pytest.mark.points(3, partial=True)
    @pytest.mark.parametrize(("n", "expected"), [(0, 0), (1, 1), (2, 5), (3, 14)])
    def test_values({fixture}n, expected):
        assert student.total(n) == expected

    @pytest.mark.points(2, partial=True)
    @pytest.mark.requires("recursion", "square")
    @pytest.mark.parametrize("n", [0, 1])
    def test_structure({fixture}n):
        assert student.total(n) == n

    @pytest.mark.timeout(0.1)
    def test_short_limit({fixture}):
        assert student.total(4) == 30

    @pytest.mark.timeout(20)
    def test_long_limit({fixture}):
        assert student.total(5) == 55
"""
STYLES = {
    "fixture": {"imports": "", "fixture": "student, "},
    "ordinary": {"imports": "import sums as student", "fixture": ""},
}
SQUARE = "import time\ndef square(n):\n    return n * n\n"
SUBMISSIONS = {
    "right": "def total(n):\n    return n and square(n) + total(n - 1)",
    "loop": "def total(n):\n    return sum(map(square, range(n + 1)))",
    "no_helper": "def total(n):\n    return n and n * n + total(n - 1)",
    "two_wrong": "def total(n):\n    return n and square(1) * n + total(n - 1)",
    "one_endless": "def total(n):\n    while n == 1: pass\n    return sum(i*i for i in range(n+1))",
    "slow": "def total(n, is_top=True):\n    time.sleep({4: 0.4, 5: 0.9}.get(n, 0) * is_top)\n"
    "    return n and square(n) + total(n - 1, False)",
    "stub": "def total(n):\n    raise NotImplementedError",
}


@pytest.mark.parametrize("style", STYLES)
def test_markers_determine_scores(tmp_path, style):
    files = {
        "solutions/sums.py": SOLUTION,
        "exercises/checks/test_sums.py": CHECKS.format(**STYLES[style]),
        "exercises/course.toml": "[limits]\nseconds = 0.6",
    }
    course = build_course(tmp_path / "course", files)
    submissions = {name: {"sums.py": SQUARE + text} for name, text in SUBMISSIONS.items()}
    results = grade_class(course, tmp_path, submissions, "--jobs", 1)
    assert {name: [c["score"] for c in r["checks"]] for name, r in results.items()} == {
        "right": [3, 2, 1, 1],
        "loop": [3, 0, 1, 1],
        "no_helper": [3, 0, 1, 1],
        "two_wrong": [1.5, 2, 0, 0],
        "one_endless": [2.25, 0, 1, 1],
        "slow": [3, 2, 0, 1],
        "stub": [0, 0, 0, 0],
    }
    assert {check["status"] for check in results["stub"]["checks"]} == {"todo"}
    assert "recursion" in index_checks_by_name(results["loop"])["test_structure"]["message"]
    assert "square" in index_checks_by_name(results["no_helper"])["test_structure"]["message"]


@pytest.mark.parametrize(
    ("marker", "cause"),
    [
        ("requires('while')", "reference solution"),
        ("requires('np.sum')", "numpy.sum"),
        ("timeout('long')", "number of seconds"),
        ("points(2, partial=True)", "parametrize"),
        ("points(2, partail=True)", "only option"),
    ],
)
def test_build_refuses_invalid_marker(tmp_path, marker, cause):
    check = f"import pytest\n@pytest.mark.{marker}\ndef test_a(student): assert student.total(1)"
    files = {"solutions/sums.py": SOLUTION, "exercises/checks/test_sums.py": check}
    assert cause in run_grader("build", "--course", write_files(tmp_path, files), status=2).stderr
