"""The default tolerance gives the same verdicts in `grade`, `run` and plain pytest."""

import re
import shutil
import subprocess
import sys

import pytest
from support import build_course, get_check_statuses, grade_class, run_grader, run_json, write_files

REFERENCE = "def force(n): return 6.674e-11 * n * n\ndef offset(n): return (n - 3) * 0.1\n"
CORRECT = """
import numpy as np
def force(n): return np.float32(6.674e-11) * n * n
def offset(n): return n * np.float32(0.1) - 0.3 + 1e-9
"""
WRONG = "def force(n): return -6.674e-11 * n * n\ndef offset(n): return 0\n"
CHECKS = """
import pytest
from hypothesis import given, strategies as st
from grader import assert_close

@given(n=st.integers(0, 9))
def test_recorded(student, reference, n):
    assert_close(student.force(n), reference.force(n))

@given(n=st.integers(0, 9))
def test_computed(student, n):
    assert_close((student.offset(3) + n, student.force(n)), (n, 6.674e-11 * n * n))

@pytest.mark.parametrize("n", [3, 4, 5])
def test_parameters(student, n):
    assert_close(student.offset(n), (n - 3) * 0.1 + 1e-18)

@pytest.mark.parametrize("n", [1, 2, 0])
def test_small_parameters(student, reference, n):
    assert_close(student.force(n), reference.force(n))
"""
FILES = {"solutions/physics.py": REFERENCE, "exercises/checks/test_physics.py": CHECKS}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return build_course(tmp_path_factory.mktemp("physics"), FILES)


def test_grade_uses_recorded_scales(course, tmp_path):
    sources = {"a": CORRECT, "b": WRONG, "c": CORRECT + "# again"}
    submissions = {name: {"physics.py": source} for name, source in sources.items()}
    results = grade_class(course, tmp_path, submissions, "--jobs", 1, "--disposable-machine")
    assert {name: result["score"] for name, result in results.items()} == {"a": 4, "b": 0, "c": 4}


@pytest.mark.parametrize(("source", "status"), [(CORRECT, "passed"), (WRONG, "failed")])
def test_run_needs_no_solutions(course, tmp_path, source, status):
    shutil.copytree(course / "exercises", tmp_path / "exercises")
    result = run_json(write_files(tmp_path, {"exercises/physics.py": source}))
    assert set(get_check_statuses(result).values()) == {status}


@pytest.mark.parametrize(("source", "failure_count"), [(CORRECT, 0), (WRONG, 4)])
def test_plain_pytest_agrees(course, tmp_path, source, failure_count):
    submission = write_files(tmp_path, {"physics.py": source})
    command = [sys.executable, "-m", "pytest", "exercises/checks", "--submission", submission]
    done = subprocess.run(command, cwd=course, capture_output=True, text=True)
    assert len(set(re.findall(r"FAILED \S+::(\w+)", done.stdout))) == failure_count
    assert done.returncode == bool(failure_count)


def test_build_rejects_reference_that_is_wrong_at_small_scale(tmp_path):
    write_files(tmp_path, {**FILES, "solutions/physics.py": REFERENCE.replace("6.674", "6.7")})
    assert "test_computed fails with the ref" in run_grader("build", cwd=tmp_path, status=2).stderr
