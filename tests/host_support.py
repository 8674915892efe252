"""A small course for the tests of CI files and bundles."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import run_grader, write_files

DOUBLE = '''
"""Doubling."""


def double(number):
    """Twice the number."""
    return number + number


def greeting():
    """The text of data/greeting.txt."""
    with open("data/greeting.txt") as file:
        return file.read()
'''

COURSE = {
    "exercises/course.toml": """
        [late]
        due = 2020-01-01T00:00:00Z
        percent_per_day = 10
        """,
    "exercises/data/greeting.txt": "hello",
    "exercises/checks/test_doubling.py": '''
        import pytest
        from hypothesis import given, strategies as st

        @pytest.mark.points(2)
        @given(number=st.integers(-10**9, 10**9))
        def test_double(student, reference, number):
            """A number is doubled."""
            assert student.double(number) == reference.double(number)

        def test_greeting(student):
            """The greeting is read."""
            assert student.greeting() == "hello"
        ''',
    "solutions/checks/test_doubling.py": '''
        def test_large(student, reference):
            """A large number is doubled."""
            assert reference.double(student.double(734100000000)) == 4 * 734100000000
        ''',
    "solutions/doubling.py": DOUBLE,
}
CLASSROOM50_VARIABLES = {
    "CLASSROOM": "cs1",
    "ASSIGNMENT": "week1",
    "ASSIGNMENT_TYPE": "individual",
    "OWNER": "doe",
    "SUBMISSION_TAG": "submit/2026-03-01T10-00-00Z-abc1234",
    "COMMIT_URL": "https://example.com/commit",
    "RELEASE_URL": "https://example.com/release",
}
CORRECT = DOUBLE.replace("number + number", "2 * number")
INCORRECT = DOUBLE.replace("number + number", "3 * number")


def read_tree(directory):
    """Return the content of every file under `directory`, by relative path."""
    paths = [path for path in directory.rglob("*") if path.is_file()]
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def find_old_python():
    """Return a Python 3.13 interpreter, as Colab has, or skip the test."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    candidates = [os.environ.get("GRADER_TEST_OLD_PYTHON"), shutil.which("python3.13")]
    for python in filter(None, [*candidates, *pyenv.glob("versions/3.13*/bin/python")]):
        if subprocess.run([python, "--version"], capture_output=True).returncode == 0:
            return python
    pytest.skip("Python 3.13 is not installed. Set GRADER_TEST_OLD_PYTHON to an older Python.")


def build_small_course(directory):
    """Build a course in `directory` with 3 public points and 1 hidden point."""
    run_grader("build", "--course", write_files(directory, COURSE))
    return directory
