"""Stubs, `build`, `verify` and `release` on small courses."""

import re
import shutil
import zipfile
from textwrap import dedent

import pytest
from support import build_course, hide_library, run_grader, run_json, write_files

from grader.analysis.interface import ReferenceSource
from grader.authoring.stubs import make_stub
from grader.errors import GraderError

SOLUTION = '''
def fare(age):
    """Under 12 years, 1. Otherwise 3.

    >>> fare(40)
    3
    """
    return 1 if age < 12 and isinstance(age, int) else 3
'''
CHECKS = """
from hypothesis import example, given, settings, strategies as st

@settings(max_examples=5)
@example(age=11)
@example(age=12)
@example(age=40)
@given(age=st.integers(0, 200))
def test_fare(student, reference, age):
    assert student.fare(age) == reference.fare(age)

def test_baby(student):
    assert student.fare(0) > 0
"""
REFERENCE, PUBLIC = "solutions/fares.py", "exercises/checks/test_fares.py"
MISTAKE = '"""Is twelve under twelve?"""\ndef fare(age):\n    return 1 if age <= 12 else 3\n'
COURSE = {
    REFERENCE: SOLUTION,
    PUBLIC: CHECKS,
    "solutions/mistakes/fares/twelve.py": MISTAKE,
    "solutions/styles/fares/table.py": "fare = lambda age: [3, 1][age < 12]",
    "solutions/checks/test_fares.py": "def test_old(student):\n    assert student.fare(999) == 3",
}
PLACEHOLDER = "raise NotImplementedError  # Replace this line with your code."


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build_course(tmp_path_factory.mktemp("fares"), COURSE)


@pytest.fixture
def course(built, tmp_path):
    return shutil.copytree(built, tmp_path / "course")


def generate_stub(tmp_path, text):
    return make_stub(ReferenceSource(write_files(tmp_path, {"a.py": text}) / "a.py"))


def test_stub_keeps_only_interface(tmp_path):
    solution = '''
        import math
        LIMIT = 3
        # About the secret.
        _SECRET = 4
        # BEGIN SOLUTION
        ANSWER = 42
        # END SOLUTION
        def _helper():
            return _SECRET
        def whole(é: int) -> int:
            """Doc."""  # secret
            # secret
            return _helper()
            # secret
        def bare(x):
            # secret
            return x
        def short(x): return x
        def part(x):
            # BEGIN SOLUTION
            y = x + 1
            # END SOLUTION
            return y
        # GIVEN
        def given(x):
            return x
        class Box:
            @property
            def size(self):
                return self._count()
            def _count(self):
                return 1
        if __name__ == "__main__":
            print(_SECRET)
        '''
    assert generate_stub(tmp_path, solution) == dedent(f'''\
        import math
        LIMIT = 3
        ANSWER = ...  # Replace the dots with your answer.
        def whole(é: int) -> int:
            """Doc."""
            {PLACEHOLDER}
        def bare(x):
            {PLACEHOLDER}
        def short(x):
            {PLACEHOLDER}
        def part(x):
            {PLACEHOLDER}
            return y
        def given(x):
            return x
        class Box:
            @property
            def size(self):
                {PLACEHOLDER}
        ''')


def test_solution_region_can_end_function(tmp_path):
    solution = "def f(x):\n    y = 1\n    # BEGIN SOLUTION\n    return x\n    # END SOLUTION\n"
    assert generate_stub(tmp_path, solution) == f"def f(x):\n    y = 1\n    {PLACEHOLDER}\n"


@pytest.mark.parametrize(
    ("solution", "message"),
    [
        ("def f():\n    # BEGIN SOLUTION\n    return 1\n", "has no END SOLUTION"),
        ("def f():\n    return 1  # BEGIN SOLUTION\n", "shares its line"),
        ("_K = 1\n# GIVEN\ndef f():\n    return _K\n", "would use _K"),
    ],
)
def test_invalid_stub_is_rejected(tmp_path, solution, message):
    with pytest.raises(GraderError, match=message):
        generate_stub(tmp_path, solution)


def test_build_keeps_edited_stub_and_records_only_changed_checks(course):
    write_files(course, {"exercises/fares.py": "# my work", PUBLIC: CHECKS.replace("> 0", ">= 1")})
    assert "recorded from other checks" in run_grader("run", cwd=course, status=2).stderr
    output = run_grader("build", cwd=course).stdout
    assert "2 checks (1 recorded now)" in output and "it was edited" in output
    assert (course / "exercises/fares.py").read_text() == "# my work"
    assert "is not the stub" in run_grader("verify", cwd=course, status=1).stdout


def test_build_output_is_independent_of_line_endings(built, tmp_path):
    files = {
        name: b"\xef\xbb\xbf" + (built / name).read_bytes().replace(b"\n", b"\r\n")
        for name in COURSE
    }
    cases = "exercises/cases/fares.cases"
    assert (build_course(tmp_path, files) / cases).read_bytes() == (built / cases).read_bytes()


def test_release_is_verified_and_contains_only_student_files(course, tmp_path):
    assert "The course is sound" in run_grader("release", tmp_path / "out.zip", cwd=course).stdout
    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        assert not [name for name in archive.namelist() if "solutions" in name]
        archive.extractall(tmp_path)
    write_files(tmp_path / "out", {"exercises/fares.py": MISTAKE})
    result = run_json(tmp_path / "out")
    assert result["checks"][0]["diagnosis"] == "Is twelve under twelve?"
    write_files(tmp_path / "out", {"exercises/fares.py": SOLUTION})
    report = run_grader("run", cwd=tmp_path / "out").stdout
    assert "All public checks pass. Hidden checks are worth 1 more point." in report
    assert "already exists" in run_grader("release", tmp_path / "out", cwd=course, status=2).stderr


PROBLEMS = {
    "solutions/styles/fares/bad.py fails": {"solutions/styles/fares/bad.py": "fare = abs"},
    "fine.py loses no points": {"solutions/mistakes/fares/fine.py": '"""Hint."""'},
    "twin.py does not get its hint": {"solutions/mistakes/fares/twin.py": MISTAKE},
    "lessons/fares.md contains the code of fare": {"exercises/lessons/fares.md": SOLUTION},
    "An example in a docstring is wrong": {REFERENCE: SOLUTION.replace("    3\n", "    4\n")},
    "No check uses spare": {REFERENCE: SOLUTION + "def spare():\n    return None\n"},
    "The untouched stub passes test_free": {
        REFERENCE: SOLUTION + "PRICE = 1\n",
        PUBLIC: CHECKS + "def test_free(student):\n    assert student.PRICE\n",
    },
    "gives the student's output to the reference": {
        PUBLIC: CHECKS
        + "def test_it(student, reference):\n assert reference.fare(student.fare(12))\n"
    },
    "results do not repeat": {
        REFERENCE: SOLUTION + "def now():\n    return __import__('time').time_ns()\n",
        PUBLIC: CHECKS + "def test_now(student, reference):\n"
        "    assert abs(student.now() - reference.now()) < 10**8\n",
    },
    "solutions/lost.py belongs to no exercise": {"solutions/lost.py": ""},
}


@pytest.mark.parametrize("message", PROBLEMS)
def test_verify_reports_problem(course, message):
    build_course(course, PROBLEMS[message])
    assert message in run_grader("verify", cwd=course, status=1).stdout


@pytest.mark.parametrize("changed", [REFERENCE, "solutions/mistakes/fares/twelve.py"])
def test_verify_reports_stale_build(course, changed):
    write_files(course, {changed: COURSE[changed] + "# changed\n"})
    assert "grader build" in run_grader("verify", cwd=course, status=1).stdout


def test_verify_suggests_example_that_kills_surviving_mutant(course):
    shutil.rmtree(course / "solutions" / "mistakes")
    weak = CHECKS.replace("@example(age=12)\n", "")
    report = run_grader("verify", cwd=build_course(course, {PUBLIC: weak}), status=1).stdout
    assert "+    return 1 if age <= 12 and" in report
    (suggestion,) = set(re.findall(r"@example\(.*\)", report))
    assert suggestion == "@example(age=12)"
    build_course(course, {PUBLIC: weak.replace("@given", f"{suggestion}\n@given")})
    assert "The course is sound" in run_grader("verify", "--seeds", 1, cwd=course).stdout


def test_equivalent_mutant_requires_reason(course):
    build_course(course, {REFERENCE: SOLUTION.replace("return 1 if", "return 1 * 1 if")})
    report = run_grader("verify", cwd=course, status=1).stdout
    entry = dedent(re.search(r' *\[\[fares]].*?reason = ""', report, re.DOTALL)[0])
    write_files(course, {"solutions/equivalent.toml": entry})
    assert "give a reason" in run_grader("verify", cwd=course, status=1).stdout
    write_files(course, {"solutions/equivalent.toml": entry.replace('""', '"1 / 1 is 1"')})
    assert "(1 marked equivalent)" in run_grader("verify", cwd=course).stdout


def test_new_creates_course_and_keeps_exercise_order(tmp_path):
    run_grader("new", "zebra", "--course", tmp_path / "new")
    run_grader("new", "apple", cwd=tmp_path / "new" / "solutions")
    run_grader("build", "--jobs", 1, cwd=tmp_path / "new")
    assert [check["exercise"] for check in run_json(tmp_path / "new")["checks"]] == [
        "zebra",
        "apple",
    ]
    assert "already exists" in run_grader("new", "apple", cwd=tmp_path / "new", status=2).stderr
    assert "Python module" in run_grader("new", "json", cwd=tmp_path / "new", status=2).stderr


def test_build_refuses_a_reference_that_the_sandbox_denies(course):
    source = SOLUTION.replace("    return 1", f"    open({str(course / PUBLIC)!r})\n    return 1")
    write_files(course, {REFERENCE: source})
    assert "PermissionError" in run_grader("build", cwd=course, status=2).stderr


def test_grade_stops_if_reference_fails_when_confined(course, tmp_path):
    build_course(
        course, {REFERENCE: SOLUTION.replace("    return 1", "    import wave\n    return 1")}
    )
    write_files(tmp_path, {"class/ann/fares.py": SOLUTION})
    run_grader("grade", tmp_path / "class", "--out", tmp_path / "first", cwd=course)
    options = {"cwd": course, "env": hide_library("wave", course, tmp_path), "status": 2}
    process = run_grader("grade", tmp_path / "class", "--out", tmp_path / "out", **options)
    assert "The reference solution fails" in process.stdout + process.stderr
    assert not list(tmp_path.glob("out/results/*"))
