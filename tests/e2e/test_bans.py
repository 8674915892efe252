"""Bans in `build`, `grade` and plain pytest."""

import subprocess
import sys

import pytest
from support import build_course, grade_class, run_grader, write_files

REFERENCE = """
# GIVEN
def order(items):
    return sorted(items)

def smallest(items):
    return order(items)[0]
"""
CHECK = """import pytest
@pytest.mark.bans({})
def test_it(student):
    assert student.smallest([2, 1]) == 1
"""
CHEAT = {"least.py": REFERENCE.replace("order(items)[0]", "sorted(items)[0]")}


def make_files(bans):
    return {"solutions/least.py": REFERENCE, "exercises/checks/test_least.py": CHECK.format(bans)}


def test_ban_applies_to_all_but_given_code_in_every_interface(tmp_path):
    course = build_course(tmp_path / "course", make_files("'sorted'"))
    results = grade_class(course, tmp_path, {"honest": {"least.py": REFERENCE}, "cheat": CHEAT})
    assert (results["honest"]["score"], results["cheat"]["score"]) == (1, 0)
    for student, status in {"honest": 0, "cheat": 1}.items():
        options = ["exercises/checks", "--submission", tmp_path / "class" / student]
        done = subprocess.run(
            [sys.executable, "-m", "pytest", *options], cwd=course, capture_output=True
        )
        assert (done.returncode, b"without sorted" in done.stdout) == (status, bool(status))


@pytest.mark.parametrize("bans", ["'np.sort'", "['sorted']", ""])
def test_build_refuses_a_ban_that_it_cannot_enforce(tmp_path, bans):
    write_files(tmp_path, make_files(bans))
    assert "test_least.py::test_it" in run_grader("build", cwd=tmp_path, status=2).stderr


def test_build_refuses_a_ban_that_the_reference_breaks(tmp_path):
    write_files(tmp_path, make_files("'sorted'") | {"solutions/least.py": CHEAT["least.py"]})
    assert "fails with the reference" in run_grader("build", cwd=tmp_path, status=2).stderr
