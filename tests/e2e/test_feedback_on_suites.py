"""Localization, `debug` and follow-through credit on ordinary tests and doctests."""

import subprocess
import sys

import pytest
from support import (
    COMMAND,
    ENVIRONMENT,
    build_course,
    grade_class,
    run_grader,
    run_json,
    write_files,
)

SOLUTION = '''
def square(n):
    return n * n


def sum_squares(numbers):
    """
    >>> sum_squares([3, 4])
    25
    """
    return sum(square(n) for n in numbers)


def append_square(numbers, n):
    numbers.append(n**2)
'''.lstrip()
FILES = {
    "exercises/course.toml": "follow_through = true\n[tests]\ndoctests = ['lab']",
    "solutions/lab.py": SOLUTION,
    "exercises/checks/test_lab.py": """
        import unittest

        from lab import append_square, square, sum_squares


        class TestSquares(unittest.TestCase):
            def test_square(self):
                self.assertEqual([square(2), square(-3)], [4, 9])

            def test_sum_squares(self):
                self.assertEqual(sum_squares([1, 2, 3]), 14)


        def test_append_square():
            numbers = [1]
            append_square(numbers, 3)
            assert numbers == [1, 9]
    """,
    "solutions/prompt.py": "def ask_number():\n    return int(input())\n",
    "exercises/checks/test_prompt.py": """
        from unittest.mock import patch

        import prompt


        def test_ask_number():
            with patch("builtins.input", return_value="12"):
                assert prompt.ask_number() == 12
    """,
}
WORK = {
    "lab.py": SOLUTION.replace("n * n", "n + n").replace("n**2", "n**3"),
    "prompt.py": "def ask_number():\n    text = input()\n    return int(text) + 1\n",
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return build_course(tmp_path_factory.mktemp("course"), FILES)


def test_faults_are_located(course, tmp_path):
    result = run_json(course, "--submission", write_files(tmp_path, WORK))
    suspects = {(s["file"], s["line"]) for c in result["checks"] for s in c["suspect_lines"]}
    assert suspects == {("lab.py", 2), ("lab.py", 14), ("prompt.py", 3)}


def test_follow_through_spares_tests_and_doctests_of_callers(course, tmp_path):
    checks = grade_class(course, tmp_path, {"ann": WORK}, "--jobs", 1)["ann"]["checks"]
    passed = [(c["function"], c["follow_through"]) for c in checks if c["score"]]
    assert passed == [("sum_squares", ["square"])] * 2


@pytest.mark.parametrize(
    ("name", "commands", "expected"),
    [
        ("append_square", "p numbers * n\nc\n", "[1, 1, 1]"),
        ("ask_number", "n\np text * 2\nc\n", "1212"),
    ],
)
def test_debugger_stops_in_the_function(course, tmp_path, name, commands, expected):
    options = [name, "--course", course, "--submission", write_files(tmp_path / "work", WORK)]
    output = subprocess.check_output(
        [*COMMAND, "debug", *options],
        env=ENVIRONMENT,
        input=commands,
        encoding="utf-8",
        timeout=40,
    )
    assert expected in output.partition("(Pdb)")[2]
    run_grader("debug", *options, "--script", tmp_path / "case.py")
    command = [sys.executable, tmp_path / "case.py"]
    output = subprocess.check_output(command, env=ENVIRONMENT, encoding="utf-8")
    assert ("[1, 27]" if name == "append_square" else "assert 13 == 12") in output
