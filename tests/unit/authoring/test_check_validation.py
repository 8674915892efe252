"""Checks that cannot fail are refused, and similar valid ones are not."""

import contextlib

import pytest
from support import write_files

from grader.authoring.check_validation import validate_collection
from grader.errors import GraderError
from grader.model.course import Course
from grader.testing.collection import CheckCollection

pytestmark = pytest.mark.filterwarnings("ignore")  # About the invalid checks.

HEADER = """
import contextlib, functools, math, unittest
import numpy as np, pytest
from hypothesis import assume, given, strategies as st
from grader import as_array, assert_close
from helpers import is_six, require_six
close = functools.partial(assert_close, atol=1)
"""
HELPERS = "def is_six(x):\n return x == 6\ndef require_six(x):\n assert is_six(x)\n"
ASSERTION = "assert student.f(3) == 6"


def validate_source(directory, source):
    files = {"test_a.py": HEADER + source, "helpers.py": HELPERS}
    write_files(directory / "exercises/checks", files)
    course = Course(directory)
    with contextlib.closing(CheckCollection(course, ["a"], hidden=True)) as collection:
        validate_collection(course, collection)
        return [check.name for check in collection.checks]


def make_test(body):
    return "def test_it(student, reference):\n " + body.replace("\n", "\n ")


@pytest.mark.parametrize(
    "body",
    [
        "return student.f(3) == 6",
        f"{ASSERTION}\nreturn student.f(4) == 8",
        "ok = student.f(3) == 6\nreturn ok",
        "assert (student.f(3) == 6, 'text')",
        "assert [student.f(n) == n for n in range(3)]",
        "assert (student.f(n) == n for n in range(3))",
        "assert f'got {student.f(3)}'",
        "assert student.f(3) == 6 or 7",
        "assert (student.f(3) == np.ones(3)).all",
        "student.f(3)\nassert True",
        "student.f(3) == 6",
        "student.f(3) == 6, 'text'",
        f"{ASSERTION}\nnp.allclose(student.f(3), 6)",
        "print(student.f(3) == 6)",
        "is_six(student.f(3))",
        "student.f(3), reference.f(3)",
        "x = student.f(3)\nif x != 6:\n print('wrong')",
        "if student.f(3) != 6:\n AssertionError('wrong')",
        "x = student.f(3)\nassert_close(x, x)",
        "x = student.f(3)\nassert x == x",
        "pytest.raises(ValueError)\nstudent.f(3)",
        f"try:\n {ASSERTION}\nexcept AssertionError:\n print('wrong')",
        "try:\n require_six(student.f(3))\nexcept Exception:\n pass",
        "try:\n assert_close(student.f(3), 6)\nexcept:\n pass",
        "try:\n student.f(-1)\n assert False\nexcept Exception:\n pass",
        "try:\n student.f(3)\nexcept Exception:\n pass",
        f"try:\n {ASSERTION}\nfinally:\n return",
        f"with contextlib.suppress(AssertionError):\n {ASSERTION}",
        "with pytest.raises(Exception):\n student.f(-1)\n assert False",
        f"student.f(1)\nreturn\n{ASSERTION}",
        f"student.f(1)\nif False:\n {ASSERTION}",
        f"student.f(1)\nfor _ in []:\n {ASSERTION}",
        f"student.f(1)\ndef inner():\n {ASSERTION}",
    ],
)
def test_body_that_cannot_fail_is_refused(tmp_path, body):
    with pytest.raises(GraderError, match=r"test_a.py::test_it cannot fail.* line \d"):
        validate_source(tmp_path, make_test(body))


@pytest.mark.parametrize(
    "source",
    [
        f"async def test_it(student):\n {ASSERTION}",
        f"@given(n=st.none())\ndef test_it(student, n):\n yield\n {ASSERTION}",
        f"def test_it(student):\n {ASSERTION}\n" * 2,
        "class TestIt:\n def test_it(self, student):\n  student.f(3) == 6",
        f"class TestIt:\n def __init__(self): pass\n def test_it(self, student):\n  {ASSERTION}",
    ],
)
def test_definition_that_never_runs_is_refused(tmp_path, source):
    with pytest.raises(GraderError, match=r"test_a.py::\w+.*(cannot fail|never runs)"):
        validate_source(tmp_path, source)


@pytest.mark.parametrize(
    "body",
    [
        "student.f(3)",
        "for n in range(9):\n if n > 2:\n  student.f(n)",
        "assert (student.f(3) == 6), 'text'",
        "require_six(student.f(3))",
        "return require_six(student.f(3))",
        "close(student.f(3), reference.f(3))",
        "as_array(student.f(3), (2,))",
        "np.testing.assert_allclose(student.f(3), reference.f(3))",
        "assume(student.f(3) == 6)",
        "if student.f(3) != 6:\n pytest.fail('wrong')",
        "if student.f(3) != 6:\n raise AssertionError('wrong')",
        "if student.f(3) == 6:\n assert True\nelse:\n assert False",
        "with pytest.raises(TypeError):\n student.A() < 3",
        "with pytest.raises(AssertionError):\n assert_close(student.f(3), 5)",
        "pytest.raises(ValueError, student.f, -1)",
        "try:\n student.f(-1)\n assert False\nexcept ValueError:\n pass",
        "try:\n student.f(-1)\n pytest.fail('no error')\nexcept Exception:\n pass",
        f"try:\n {ASSERTION}\nexcept AssertionError:\n assert student.f(3) == 7",
        f"bad = []\ntry:\n {ASSERTION}\nexcept AssertionError:\n bad.append(3)\nassert not bad",
        "def callback(x):\n assert x == 1\nstudent.f(callback)",
        "def numbers():\n yield 1\nassert student.f(numbers) == 1",
        "assert student.f(3) == student.f(3)",
        "a = student.A()\na.all()\nassert a == a\nassert a != student.A()",
        "a = student.A()\nassert a == a and a.size == 0",
        "assert [n for n in student.f(3) if n > 0]",
    ],
)
def test_valid_body_is_accepted(tmp_path, body):
    assert validate_source(tmp_path, make_test(body)) == ["test_it"]
