"""Follow-through credit: a wrong helper costs its own points once."""

import shutil

import pytest
from support import build_course, grade_class, index_checks_by_name, run_json, write_files

BASE = """
def double(n):
    if n < -100:
        raise ValueError("too small")
    return 2 * n


def push(stack, n):
    stack.append(n)


def quadruple(n):
    return double(double(n))


def stack_up(n):
    stack = []
    push(stack, n)
    return stack
"""
EXTRA = "from base import double\n\n\ndef double_all(ns):\n    return list(map(double, ns))\n"
FILES = {
    "exercises/course.toml": "follow_through = true",
    "solutions/base.py": BASE,
    "solutions/extra.py": EXTRA,
    "exercises/checks/test_base.py": """
        import pytest
        from hypothesis import given, strategies as st

        from grader import observe


        @given(n=st.integers(-50, 50))
        def test_double(student, n):
            assert student.double(n) == 2 * n


        def test_push(student):
            assert observe(student.push, [1], 2).arguments[0] == [1, 2]


        @pytest.mark.points(3)
        @given(n=st.integers(-25, 25))
        def test_quadruple(student, n):
            assert student.quadruple(n) == 4 * n


        def test_quadruple_raises(student):
            with pytest.raises(ValueError):
                student.quadruple(-200)


        def test_stack_up(student):
            assert student.stack_up(4) == [4]
    """,
    "exercises/checks/test_extra.py": """
        def test_double_all(student):
            assert student.double_all([1, 5]) == [2, 10]
    """,
}
WRONG_HELPERS = BASE + "\ndef double(n):\n    return n + 2\ndef push(stack, n):\n    pass\n"
SUBMISSIONS = {
    "helpers": WRONG_HELPERS,
    "unwritten": BASE + "\ndef double(n):\n    raise NotImplementedError\n",
    "caller_too": WRONG_HELPERS + "def quadruple(n):\n    return double(n)\n",
    "inverted": BASE
    + "\ndef double(n):\n    return quadruple(n) // 2\ndef quadruple(n):\n    return 0\n",
    "top_level_call": WRONG_HELPERS + "print(double(1))\n",
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return build_course(tmp_path_factory.mktemp("course"), FILES)


def grade_sources(course, directory, *options):
    files = {name: {"base.py": text, "extra.py": EXTRA} for name, text in SUBMISSIONS.items()}
    return grade_class(course, directory, files, "--jobs", 1, *options)


def list_failing(result):
    return {
        name.removeprefix("test_")
        for name, c in index_checks_by_name(result).items()
        if not c["score"]
    }


def test_helper_costs_only_its_own_points(course, tmp_path):
    results = grade_sources(course, tmp_path)
    assert {name: list_failing(result) for name, result in results.items()} == {
        "helpers": {"double", "push"},
        "top_level_call": {"double", "push"},
        "unwritten": {"double"},
        "caller_too": {"double", "push", "quadruple"},
        "inverted": {"double", "quadruple", "quadruple_raises"},
    }
    assert results["helpers"]["score"] == 6
    assert index_checks_by_name(results["helpers"])["test_quadruple"]["follow_through"] == [
        "double"
    ]


def test_credit_does_not_depend_on_which_exercises_are_graded(course, tmp_path):
    assert grade_sources(course, tmp_path, "--only", "extra")["helpers"]["score"] == 1


def test_changing_the_setting_regrades(course, tmp_path):
    course = shutil.copytree(course, tmp_path / "course")
    assert grade_sources(course, tmp_path)["helpers"]["score"] == 6
    write_files(course, {"exercises/course.toml": ""})
    assert grade_sources(course, tmp_path)["helpers"]["score"] == 0


def test_run_announces_recoverable_points(course, tmp_path):
    write_files(tmp_path, {"base.py": WRONG_HELPERS})
    result = run_json(course, "base", "--submission", tmp_path)
    assert result["score"] == 0
    assert any("4 points for quadruple may be recovered" in note for note in result["notes"])
