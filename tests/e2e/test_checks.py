"""The features that a check can use, and the feedback that they produce."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    build_course,
    get_check_statuses,
    grade_class,
    index_checks_by_name,
    run_grader,
    run_json,
    write_files,
)

from grader.grading.judge import Judge
from grader.model.course import Course
from grader.testing.submissions import assemble_submission

SOLUTION = '''
import numpy as np

def halve(n):
    """Half of an even number. ValueError for an odd one."""
    if n % 2:
        raise ValueError("odd")
    return n // 2

def stats(table):
    """The table's squares, and its column sums."""
    return table**2, table.sum(axis=0)

def quarter(n):
    """Half of half."""
    return halve(halve(n))

def twice(function, x):
    """function(function(x))."""
    return function(function(x))

def arrange(items):
    """The items in order."""
    return list(np.sort(items))

def noise():
    """A random number."""
    return np.random.rand() + np.random.default_rng().random()
'''
CHECKS = '''
import numpy as np
import pytest
from hypothesis import assume, event, example, given, note, settings, target
from hypothesis import strategies as st
from grader import assert_close, observe

few = settings(max_examples=15)
tables = st.lists(st.integers(1, 9), min_size=6, max_size=6).map(
    lambda cells: np.array(cells, float).reshape(2, 3)
)

@pytest.mark.points(2.5)
@few
@example(n=123456)
@given(n=st.integers(1, 99))
def test_even(student, reference, n):
    """Even numbers are halved.

    Students do not see this paragraph.
    """
    assume(n % 2 == 0)
    note(n), event("even"), target(n)
    assert reference.halve(n) == student.halve(n)

@pytest.mark.parametrize("n", [1, 3])
def test_odd(student, n):
    with pytest.raises(Exception):
        student.halve(n)

@pytest.mark.points(0)
def test_message(student):
    with pytest.raises(ValueError, match="odd"):
        student.halve(5)

@few
@given(n=st.integers(1, 99))
def test_assumes(student, n):
    assume(student.halve(2 * n) > 0)

def test_skips(student):
    if student.halve(2) != 1:
        pytest.skip()

def test_swallows(student):
    try:
        half = student.halve(2)
    except BaseException:
        half = 1
    assert half == 1

@pytest.mark.pure
@few
@given(table=tables)
def test_stats(student, reference, table):
    assert_close(student.stats(table), reference.stats(table), parts=("squares", "sums"))

class TestQuarter:
    @pytest.fixture
    def start(self, student, reference):
        return student.quarter(16) + reference.quarter(16)

    @few
    @given(n=st.integers(1, 99))
    def test_method(self, student, start, n):
        assert student.quarter(4 * n) + start == n + 8

def test_callback(student):
    assert student.twice(lambda x: x + 3, 1) == 7
    assert student.twice(student.halve, 8) == 2
    assert student.twice(lambda x: student.halve(x), 8) == 2

@pytest.mark.bans("sorted", ".sort_me", "statistics", "numpy.argsort")
def test_arrange(student):
    seen = observe(student.arrange, [2, 3, 1])
    assert list(seen.result) == [1, 2, 3]
    assert seen.arguments == ([2, 3, 1],)

def test_noise(student, reference):
    assert_close(student.noise(), reference.noise())
'''
FILES = {"solutions/mix.py": SOLUTION, "exercises/checks/test_mix.py": CHECKS}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return build_course(tmp_path_factory.mktemp("mix"), FILES)


@pytest.fixture(scope="module")
def grade(course):
    """Grades the reference with some of it redefined, on one warm judge."""
    with Judge(Course(course)) as judge:

        def grade(change, *select):
            submission = assemble_submission(
                {"mix.py": (SOLUTION + change).encode()}, judge.graded_names
            )
            return {check.name: check for check in judge.grade(submission, select).checks}

        yield grade


def test_reference_passes_and_stub_is_todo(course):
    result = run_json(course, "--submission", course / "solutions" / "mix.py")
    assert set(get_check_statuses(result).values()) == {"passed"}
    assert (result["score"], result["max_score"]) == (11.5, 11.5)
    assert index_checks_by_name(result)["test_even"]["title"] == "Even numbers are halved."
    assert set(get_check_statuses(run_json(course)).values()) == {"todo"}


def test_plain_pytest_searches_and_shrinks(course, tmp_path):
    command = [sys.executable, "-m", "pytest", "-q", "exercises/checks"]
    process = subprocess.run(command, cwd=course, capture_output=True, text=True)
    assert "12 passed" in process.stdout
    wrong = SOLUTION + "def halve(n):\n    return n // 2 if n < 9 or n > 99 else 0\n"
    command += ["-k", "even", "--submission", write_files(tmp_path, {"mix.py": wrong})]
    process = subprocess.run(command, cwd=course, capture_output=True, text=True)
    assert "1 failed" in process.stdout and "n=10," in process.stdout


def test_assume_or_skip_caused_by_student_fails(grade):
    checks = grade("def halve(n):\n    return 0\n", "halve")
    assert checks["test_assumes"].status == checks["test_skips"].status == "failed"
    assert (checks["test_message"].status, checks["test_message"].max_score) == ("failed", 0)


def test_check_cannot_catch_limit_error(grade):
    checks = grade("def halve(n):\n    return bytearray(10**11)\n", "halve")
    assert checks["test_odd"].status == checks["test_swallows"].status == "error"


def test_explicit_example_is_recorded_and_operands_are_identified(grade):
    failure = grade("def halve(n):\n    return n // 2 % 1000\n", "halve")["test_even"].failure
    assert (failure.call, failure.expected, failure.actual) == ("halve(123456)", "61728", "728")


def test_diagnose_reports_rounding_error(grade):
    check = grade("def halve(n):\n    return n / 2 + 1e-13\n", "halve")["test_even"]
    assert "only by rounding" in check.diagnosis


def test_every_parameter_must_pass(grade):
    checks = grade("def halve(n):\n    return 1 // (n - 1)\n", "halve")
    assert (checks["test_odd"].score, checks["test_odd"].failure.call) == (0, "halve(3)")


def test_wrong_exception_message_names_expected_type(grade):
    message = grade("def halve(n):\n    raise KeyError\n", "halve")["test_message"].message
    assert "should raise ValueError, not KeyError" in message


def test_failing_helper_is_reported_first(grade):
    checks = grade("def halve(n):\n    return n\n")
    assert checks["TestQuarter::test_method"].fix_first == "halve"
    assert checks["test_even"].fix_first is None
    checks = grade("def halve(n):\n    return n\ndef quarter(n):\n    return n\n")
    assert checks["TestQuarter::test_method"].fix_first is None


def test_callback_is_formatted_as_code(grade):
    failure = grade("def twice(f, x):\n    return f(x)\n", "twice")["test_callback"].failure
    assert failure.call == "twice(lambda x: x + 3, 1)"


@pytest.mark.parametrize(
    ("body", "diagnosis"),
    [
        ("return -(t**2), -t.sum(0)", "The result has the right size but the opposite sign"),
        ("return 2 * t**2, 2 * t.sum(0)", "The result is always 2 times"),
        ("return t**2, t.mean(0)", "Already right: squares. sums is always 0.5 times"),
        ("return (t**2).T, t.sum(0)", "Already right: sums. squares is the transpose"),
        ("return t**2, t.sum(1)", "Already right: squares. sums has the wrong shape"),
        ("return t.sum(0), t**2", "The right values are returned, but in the wrong order"),
        ("t**2, t.sum(0)", "The result is None"),
        ("return t * np.nan, t.sum(0)", "Already right: sums. squares contains NaN"),
        ("s = t.sum(0); t **= 2; return t, s", "The caller's data was changed in place"),
        ("m.append(1); return t**2 * len(m), t.sum(0)", "This is right when it runs first"),
        ("return t**2 * t[0, 0] + 1, t.sum(0) + 1", None),
        ("k = 1 + t.sum(); return k * t**2, k * t.sum(0)", None),
    ],
)
def test_generic_diagnoses(grade, body, diagnosis):
    check = grade(f"def stats(t, m=[]):\n    {body}\n", "stats")["test_stats"]
    assert check.status == "failed"
    assert check.diagnosis.startswith(diagnosis) if diagnosis else check.diagnosis is None


@pytest.mark.parametrize(
    ("code", "banned"),
    [
        ("def arrange(x):\n    return sorted(x)", True),
        ("order = sorted\ndef arrange(x):\n    return order(x)", True),
        ("def _h(x):\n    return sorted(x)\ndef arrange(x):\n    return _h(x)", True),
        ("arrange = sorted", True),
        ("def arrange(x):\n    return eval('sor' + 'ted')(x)", True),
        ("import builtins as b\ndef arrange(x):\n    return b.sorted(x)", True),
        ("def arrange(x):\n    import statistics\n    return np.sort(x)", True),
        ("def arrange(x):\n    return np.array(x)[np.argsort(x)]", True),
        ("from numpy import argsort as a\ndef arrange(x):\n    return np.array(x)[a(x)]", True),
        ("from numpy import *\ndef arrange(x):\n    return array(x)[argsort(x)]", True),
        ("def arrange(x):\n    return x.sort_me()", True),
        ("def arrange(x):\n    sorted = np.sort(x)  # not sorted()\n    return sorted", False),
        ("def sorted(x):\n    return np.sort(x)\ndef arrange(x):\n    return sorted(x)", False),
        ("from statistics import *\ndef arrange(x):\n    return list(np.sort(x))", False),
        ("import statistics\nprint(sorted([1]), statistics.mean([1]))", False),
        ("def arrange(x):\n    return sorted(x)\ndef arrange(x):\n    return np.sort(x)", False),
        ("def arrange(x):\n    yield from np.sort(x)", False),
    ],
)
def test_bans(grade, code, banned):
    check = grade(code + "\n", "arrange")["test_arrange"]
    assert "solved without" in check.message if banned else check.status == "passed"


UNUSUAL_VALUES = """
    None|True|10**5000|-0.0|1e308|np.nan|np.inf|1j|''|'\\ud800'|b'x'|...|object()|print|int|range(3)
    |np.float16(1)|np.array([])|np.empty((0,3))|np.array(['a'])|np.array([None])|np.ones((2,3))*1j
    |np.datetime64('2020')|np.timedelta64(1)|np.array([np.timedelta64(1)])|np.ones((2,3),'u8')|{1}
    |np.zeros(1,'i,i')|np.ma.masked|np.matrix([1])|np.ones((9,9))|np.ones(3)*np.inf|np.bytes_(b'')
    |__import__('decimal').Decimal('sNaN')|__import__('fractions').Fraction(10**400,3)|slice(1)
    |type('DataFrame',(),{})()|type('',(),{})()|type('B',(),{'__bool__':lambda s:1/0})()
"""
expressions = st.recursive(
    st.sampled_from([value.strip() for value in UNUSUAL_VALUES.split("|")]),
    lambda inner: st.builds(
        str.format, st.sampled_from(["({}, {})", "[{}, {}]", "{{1: {}, 2: {}}}"]), inner, inner
    ),
    max_leaves=3,
)


@settings(max_examples=150)
@given(expression=expressions)
def test_judge_handles_any_returned_value(grade, expression):
    names = ("stats", "arrange", "quarter", "noise")
    checks = grade("".join(f"def {n}(*_):\n    return {expression}\n" for n in names), *names)
    for check in checks.values():
        assert check.score == 0
        assert 0 < len(check.message.encode()) < 4000


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("@given(d=st.data())\ndef test_it(student, d): student.halve(2)", "cannot be recorded"),
        ("@pytest.mark.skip\ndef test_it(student): student.halve(2)", "may not be skipped"),
        ("def test_it(student): assert student.halve(2) == 2", "fails with the reference"),
        ("def test_it(student, nothing): student.halve(2)", "fails with the reference"),
        ("def test_it(reference): assert reference.halve(2)", "never uses `student`"),
        ("def test_it(student): return student.halve(2) == 1", "cannot fail"),
        ("async def test_it(student): assert student.halve(2) == 1", "cannot fail"),
        ("def test_it(student): yield student.halve(2)", "'yield'"),
        ("@pytest.mark.points(-1)\ndef test_it(student): student.halve(2)", "points takes"),
    ],
)
def test_build_rejects_invalid_check_by_name(tmp_path, check, message):
    header = "import pytest\nfrom hypothesis import given, strategies as st\n"
    write_files(tmp_path, {**FILES, "exercises/checks/test_mix.py": header + check})
    error = run_grader("build", cwd=tmp_path, status=2).stderr
    assert "test_mix.py" in error and "test_it" in error and message in error


def test_fixture_error_is_course_error(tmp_path):
    check = """
        import os, pytest
        @pytest.fixture
        def ready():
            assert not os.environ.get("BROKEN")
        def test_it(student, ready):
            assert student.halve(2) == 1
        """
    build_course(tmp_path, {**FILES, "exercises/checks/test_mix.py": check})
    process = run_grader("run", "--json", cwd=tmp_path, env={"BROKEN": "1"}, status=2)
    assert "test_it is broken" in process.stderr and process.stdout == ""


@pytest.mark.parametrize(
    ("check", "conftest"),
    [
        ("def setup_function(): ready()", ""),
        ("@pytest.fixture(autouse=True)\ndef always(): ready()", ""),
        ("@pytest.fixture\ndef student(student):\n    ready()\n    return student", ""),
        ("", "def pytest_runtest_setup(): ready()"),
        ("", "@pytest.fixture(autouse=True)\ndef always(): ready()"),
    ],
)
def test_check_setup_runs_for_every_submission(tmp_path, check, conftest):
    header = "import os, pytest\ndef ready(): os.environ['HALF'] = '1'\n"
    check += "\ndef test_it(student): assert str(student.halve(2)) == os.environ.pop('HALF')\n"
    files = {**FILES, "exercises/checks/test_mix.py": header + check}
    files |= {"exercises/checks/conftest.py": header + conftest} if conftest else {}
    course = build_course(tmp_path / "course", files)
    submissions = {name: {"mix.py": f"{SOLUTION}\nname = {name!r}"} for name in "abc"}
    results = grade_class(course, tmp_path, submissions, "--jobs", 1, "--disposable-machine")
    assert [result["score"] for result in results.values()] == [1, 1, 1]
