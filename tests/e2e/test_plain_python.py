"""A submission means what it means under plain Python, in `grade` and in `run`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from live_support import make_notebook
from support import (
    build_course,
    get_unprivileged_prefix,
    grade_class,
    run_grader,
    run_json,
    write_files,
)

from grader import grade_submission

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the programs use Linux interfaces")

CHECK = "(student):\n    for n in range(10):\n        assert student.cube(n) == n**3\n"
COURSE = {
    "exercises/course.toml": "support = ['given.py']\n[limits]\nload_timeout_seconds = 3\n",
    "exercises/data/course.txt": "course",
    "exercises/given.py": "POWER = 3\n",
    "solutions/cubes.py": "from given import POWER\ndef cube(n):\n    return n**POWER\n",
    "exercises/checks/test_cubes.py": f"def test_first{CHECK}def test_second{CHECK}",
}
CUBE = "def cube(n):\n    return n**3\n"
USES_POWER = "def cube(n):\n    return n**POWER\n"


def read_programs():
    programs = {}
    for part in (Path(__file__).parent / "programs/correct.txt").read_text().split("\n### ")[1:]:
        name, body = part.split("\n", 1)
        source, *others = re.split(r"(?m)^--- (.*)\n", body.rstrip() + "\n")
        files = {"cubes.py": source} | dict(zip(others[::2], others[1::2], strict=True))
        programs[name] = {path: text.encode() for path, text in files.items() if text}
    return programs


PLAIN_PROGRAMS = read_programs()
RECOVERED = {
    "breakpoint": {"cubes.py": "def cube(n):\n    breakpoint()\n    return n**3\n"},
    "swallowed_interrupt": {
        "cubes.py": f"while True:\n    try: n = int(input())\n    except: pass\n{CUBE}"
    },
    "loop_in_c": {"cubes.py": f"import itertools\nsum(itertools.count())\n{CUBE}"},
    "crash": {"cubes.py": f"import ctypes\nctypes.string_at(0)\n{CUBE}"},
    "misplaced_future": {"cubes.py": f"x = 1\nfrom __future__ import division\nbreak\n{CUBE}"},
    "course_file_wins": {
        "cubes.py": f"from given import *\nassert open('data/course.txt').read() == 'course'\n"
        f"assert open('exercises/data/course.txt').read() == 'course'\n{USES_POWER}",
        "given.py": "POWER = 2\n",
        "data/course.txt": "student",
    },
    "run_from_the_top_directory": {
        "hw/src/cubes.py": f"POWER = int(open('input/p.txt').read())\n{USES_POWER}",
        "hw/input/p.txt": "3",
    },
    "module_of_a_package": {
        "hw/__init__.py": "",
        "hw/cubes.py": f"from .power import POWER\n{USES_POWER}",
        "hw/power.py": "POWER = 3",
    },
    "top_level_await": {
        "hw.ipynb": make_notebook("import asyncio\nPOWER = await asyncio.sleep(0, 3)", USES_POWER)
    },
    "quoted_writefile": {"hw.ipynb": make_notebook(f'%%writefile "cubes.py"\n{CUBE}')},
    "written_helper": {
        "hw.ipynb": make_notebook(
            "%%writefile power.txt\n3",
            "%%writefile helper.py\nP = int(open('power.txt').read())",
            "from helper import P as POWER",
            USES_POWER,
        )
    },
    "run_magic": {"hw.ipynb": make_notebook("%run util.py", USES_POWER), "util.py": "POWER = 3"},
    "pylab_magic": {"hw.ipynb": make_notebook("%pylab inline", "POWER = int(sqrt(9))", USES_POWER)},
    "notebook_is_main": {
        "hw.ipynb": make_notebook(
            "import inspect, pickle\nclass Box: pass",
            "if __name__ == '__main__':\n    POWER = 3",
            "def cube(n):\n    pickle.dumps(Box()), inspect.getsource(cube)\n    return n**POWER",
        )
    },
}
# The files, and the text of the one reason for review. An empty text means no review.
FAILING = {
    "changed_by_top_level_loop": (
        {"cubes.py": "P = [3]\nfor x in [P]: x.append(9)\ndef cube(n):\n    return n**P[-1]\n"},
        "",
    ),
    "function_overwritten": ({"cubes.py": f"{CUBE}cube = cube(2)\n"}, ""),
    "package_raises": (
        {
            "cubes.py": f"from lib.power import POWER\n{USES_POWER}",
            "lib/__init__.py": "raise RuntimeError",
            "lib/power.py": "POWER = 3",
        },
        "",
    ),
    "wrong_beside_endless_loop": ({"cubes.py": "def cube(n):\n    return n\nwhile True: pass"}, ""),
    "wrong_beside_missing_module": ({"cubes.py": "import absent\ndef cube(n):\n    return n"}, ""),
    "missing_star_import": ({"cubes.py": f"from absent import *\n{USES_POWER}"}, "absent"),
    "missing_data_file": (
        {"cubes.py": f"a = open('p.txt')\nb = a.read()\nPOWER = int(b)\n{USES_POWER}"},
        "p.txt",
    ),
    "missing_data_leaves_default": (
        {"cubes.py": f"POWER = 1\nfor line in open('p.txt'):\n    POWER += 1\n{USES_POWER}"},
        "p.txt",
    ),
    "missing_data_in_function": ({"cubes.py": "def cube(n):\n    open('p.txt')"}, "p.txt"),
    "needs_endless_loop": (
        {"cubes.py": f"POWER = 2\nwhile True:\n    POWER += 0\n{USES_POWER}"},
        "load_timeout_seconds",
    ),
    "denied": ({"cubes.py": "import socket\ndef cube(n):\n    socket.socket()"}, "sandbox denied"),
    "denial_caught": (
        {"cubes.py": "def cube(n):\n    try: open('/etc/passwd')\n    except OSError: return None"},
        "sandbox denied",
    ),
}
CORRECT = PLAIN_PROGRAMS | RECOVERED


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return build_course(tmp_path_factory.mktemp("cubes"), COURSE)


@pytest.fixture(scope="module", params=["current user", "ordinary user"])
def results(request, course, tmp_path_factory):
    if request.param == "ordinary user" and os.geteuid() != 0:
        pytest.skip("the current user is an ordinary one")
    prefix = get_unprivileged_prefix() if request.param == "ordinary user" else ()
    submissions = CORRECT | {name: files for name, (files, _) in FAILING.items()}
    return grade_class(course, tmp_path_factory.mktemp("class"), submissions, prefix=prefix)


@pytest.mark.parametrize("name", PLAIN_PROGRAMS)
def test_program_is_correct_under_plain_python(name, tmp_path):
    code = "import cubes\nassert [cubes.cube(n) for n in range(4)] == [0, 1, 8, 27]"
    subprocess.run(
        [sys.executable, "-c", code], cwd=write_files(tmp_path, PLAIN_PROGRAMS[name]), check=True
    )


@pytest.mark.parametrize("name", CORRECT)
def test_correct_program_gets_full_marks(results, name):
    assert (results[name]["score"], results[name]["attention"]) == (2, []), json.dumps(
        results[name]
    )


@pytest.mark.parametrize("name", FAILING)
def test_failure_is_reviewed_only_if_the_environment_may_be_the_cause(results, name):
    expected = FAILING[name][1]
    assert results[name]["score"] == 0
    assert [expected in reason for reason in results[name]["attention"]] == [True] * bool(expected)


def test_consequences_of_one_failure_give_one_note(results):
    (note,) = results["missing_data_file"]["notes"]
    assert "line 1: FileNotFoundError" in note


@pytest.mark.parametrize("name", ["denied", "default_pool", "file_operations"])
def test_run_and_the_python_api_agree_with_grade(course, results, name, tmp_path):
    work = write_files(tmp_path, CORRECT.get(name) or FAILING[name][0])
    result = run_json(course, "--submission", work)
    assert (result["checks"], result["attention"]) == (
        results[name]["checks"],
        results[name]["attention"],
    )
    assert grade_submission(work, course=course).score == result["score"]


def test_build_records_the_value_that_python_gives(tmp_path):
    reference = """
        from numpy.random import default_rng
        rng = default_rng(0); TRAIN = rng.normal(size=5); TEST = rng.normal(size=5)
        def shift(n):
            return TEST + n
        """
    check = """
        from numpy.random import default_rng
        def test_shift(student):
            assert list(student.shift(0)) == list(default_rng(0).normal(size=10)[5:])
        """
    build_course(tmp_path, {"solutions/a.py": reference, "exercises/checks/test_a.py": check})
    assert run_json(tmp_path, "--submission", tmp_path / "solutions/a.py")["score"] == 1


def test_build_refuses_a_reference_whose_top_level_fails(tmp_path):
    write_files(tmp_path, COURSE | {"solutions/cubes.py": f"{CUBE}print(1 / 0)\n"})
    error = run_grader("build", cwd=tmp_path, status=2).stderr
    assert "solutions/cubes.py, line 3: ZeroDivisionError" in error
