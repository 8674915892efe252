"""`grader debug`, and `debug` in a notebook."""

import shutil
import subprocess
import sys

import pytest
from support import COMMAND, ENVIRONMENT, build_course, run_grader, write_files

FILES = {
    "solutions/lab.py": """
        def total(values):
            return float(values.sum())


        def apply_twice(function, x):
            return function(function(x))


        def evaluate(function, x):
            return function(x)


        class Counter:
            def __init__(self):
                self.count = 0

            def add(self, amount):
                self.count += amount
    """,
    "exercises/checks/test_lab.py": """
        import math

        import numpy as np

        from grader import assert_close


        class Shift:
            def __call__(self, x):
                return x + 100


        def test_total(student):
            assert_close(student.total(np.arange(500.0)), 124750.0)


        def test_apply_twice(student):
            offset = 7
            assert student.apply_twice(lambda x: math.floor(x) + offset, 1.5) == 15


        def test_evaluate(student):
            assert student.evaluate(Shift(), 1) == 101


        def test_counter(student):
            counter = student.Counter()
            counter.add(2)
            counter.add(3)
            assert counter.count == 5
    """,
}
WORK = """
def total(values):
    print(*range(300))
    partial = values[1:-1].sum()
    return float(partial)


def apply_twice(function, x):
    once = function(x)
    breakpoint()
    return once


def evaluate(function, x):
    value = function(x)
    return value[0]


class Counter:
    def __init__(self):
        self.count = 0

    def add(self, amount):
        self.count = amount
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build_course(tmp_path_factory.mktemp("course"), FILES)


@pytest.fixture
def course(built, tmp_path):
    course = shutil.copytree(built, tmp_path / "course", ignore=shutil.ignore_patterns("solutions"))
    return write_files(course, {"exercises/lab.py": WORK})


def run_debugger(course, commands, *arguments):
    done = subprocess.run(
        [*COMMAND, "debug", *arguments],
        cwd=course,
        env=ENVIRONMENT,
        input=commands,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout.partition("q: quit")[2]


def test_debugger_starts_in_the_students_file_with_all_input_and_output(course):
    with (course / "exercises" / "lab.py").open("a") as file:
        file.write("\nname = input()\nprint 'broken'\n")
    output = run_debugger(course, "p len(values) * 3\nc\n")
    assert f"{course / 'exercises' / 'lab.py'}(" in output
    assert "1500" in output and "298 299" in output
    assert "124251.0" in output and "124750.0" in output


def test_own_breakpoint_stops_with_a_live_callback(course):
    assert "(8, 1007)" in run_debugger(course, "p once, function(1000.5)\nc\n", "apply_twice")


def test_exception_opens_a_post_mortem(course):
    output = run_debugger(course, "c\np value * 2\nq\n", "evaluate")
    assert "TypeError" in output and "202" in output


def test_end_of_input_quits(course):
    assert "(Pdb)" in run_debugger(course, "", "Counter")


def test_script_runs_alone_on_the_current_file(course, tmp_path):
    def run_script():
        command = [sys.executable, script]
        environment = {**ENVIRONMENT, "PYTHONBREAKPOINT": "0"}
        return subprocess.check_output(command, env=environment, encoding="utf-8").split()

    script = tmp_path / "case.py"
    for name, actual, expected in (("apply_twice", "8", "15"), ("Counter", "3", "5")):
        write_files(course, {"exercises/lab.py": WORK})
        run_grader("debug", name, "--script", script, cwd=course)
        assert "import grader" not in script.read_text("utf-8")
        assert run_script() == ["result:", actual, "expected:", expected]
        write_files(course, {"exercises/lab.py": FILES["solutions/lab.py"]})
        assert run_script() == ["result:", expected, "expected:", expected]


def test_script_never_replaces_other_files(course):
    run_grader("debug", "--script", "exercises/lab.py", cwd=course, status=2)
    assert (course / "exercises" / "lab.py").read_text("utf-8") == WORK.lstrip()


def test_nothing_to_debug(course):
    write_files(course, {"exercises/lab.py": FILES["solutions/lab.py"]})
    assert "nothing to debug" in run_grader("debug", cwd=course).stdout
    write_files(course, {"exercises/lab.py": "def total(values):\n    raise NotImplementedError"})
    assert "still to do" in run_grader("debug", "total", cwd=course, status=2).stderr
