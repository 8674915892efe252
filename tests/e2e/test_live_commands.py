"""The commands `watch`, `hint`, `reset` and `pack`, and incremental grading."""

import contextlib
import json
import os
import queue
import random
import subprocess
import sys
import threading
import time
import zipfile

import psutil
import pytest
from live_support import (
    DOUBLE,
    QUADRUPLE,
    TALLY,
    WRONG_DOUBLE,
    copy_instructor_course,
    copy_student_course,
    make_notebook,
    replace_cells,
)
from support import COMMAND, ENVIRONMENT, run_grader, write_files

from grader.grading.incremental import IncrementalGrader, SubmissionVersion
from grader.model.course import Course
from grader.testing.submissions import assemble_submission


@pytest.fixture
def course(tmp_path_factory):
    return copy_student_course(tmp_path_factory)


@contextlib.contextmanager
def start_watch(course, stdin=subprocess.DEVNULL):
    """Yield a `watch` process and a function that waits for a complete screen containing a text."""
    process = subprocess.Popen(
        [*COMMAND, "watch"],
        cwd=course,
        env=ENVIRONMENT,
        stdin=stdin,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    )
    lines = queue.Queue()
    threading.Thread(target=lambda: [*map(lines.put, process.stdout)], daemon=True).start()

    def wait_for_screen(text):
        screen = ""
        while True:
            line = lines.get(timeout=60)
            if not line.startswith(("Watching", "Checking")):
                screen += line
            elif line.startswith("Watching") and text in screen:
                return screen.removesuffix("\n")
            else:
                screen = ""

    try:
        yield process, wait_for_screen
    finally:
        process.terminate()
        process.wait()


def test_watch_regrades_after_write_rename_and_notebook_save(course):
    path = course / "exercises" / "doubling.py"
    with start_watch(course) as (_, wait_for_screen):
        assert "0/3" in wait_for_screen("Next: write double")
        path.write_text("def double(x:\n")
        assert "syntax error" in wait_for_screen("Next to fix: double")
        path.with_name(".doubling.swp").write_text(WRONG_DOUBLE + QUADRUPLE)
        path.with_name(".doubling.swp").replace(path)
        assert wait_for_screen("look at") == run_grader("run", cwd=course).stdout
        replace_cells(course / "course.ipynb", Tally=TALLY)
        assert "quadruple, Tally use it" in wait_for_screen("1 check failing")
        path.rename(path.with_name("doubling.py~"))
        path.write_text(DOUBLE + QUADRUPLE)
        assert "3/3" in wait_for_screen("All checks pass")


def test_watch_reloads_rebuilt_checks(tmp_path_factory):
    root = copy_instructor_course(tmp_path_factory)
    with start_watch(root) as (_, wait_for_screen):
        wait_for_screen("0/3")
        with (root / "exercises" / "checks" / "test_doubling.py").open("a") as file:
            file.write("\ndef test_zero(student):\n    assert student.double(0) == 0\n")
        assert "grader build" in wait_for_screen("Error")
        run_grader("build", "--jobs", 1, cwd=root)
        assert "Next: write double" in wait_for_screen("0/4")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_watch_handles_keys_and_restores_terminal(course):
    import termios

    controller, terminal = os.openpty()
    before = termios.tcgetattr(terminal)
    with start_watch(course, terminal) as (process, wait_for_screen):
        wait_for_screen("Next: write double")
        os.write(controller, b"h")
        assert "Add x" not in wait_for_screen("Think of pairs.")
        os.write(controller, b"a")
        wait_for_screen("Still to do: double, quadruple, Tally")
        os.write(controller, b"q")
        assert process.wait(60) == 0
    assert termios.tcgetattr(terminal) == before
    os.close(controller)
    os.close(terminal)


def test_watch_rejects_unknown_name(course):
    assert "Did you mean double?" in run_grader("watch", "duoble", cwd=course, status=2).stderr


@pytest.fixture
def incremental(course):
    with contextlib.closing(IncrementalGrader(Course(course))) as incremental:
        yield incremental


def make_version(incremental, files):
    return SubmissionVersion(assemble_submission(files, incremental.judge.graded_names))


def test_edit_regrades_only_dependent_exercises(incremental):
    def grade_sources(doubling, tally):
        files = {"doubling.py": doubling, "tally.py": f"from doubling import double\n{tally}"}
        version = make_version(incremental, {name: text.encode() for name, text in files.items()})
        return [*incremental.grade(version, incremental.checks_by_target).values()]

    def list_changes(old, new):
        return [a is not b for a, b in zip(old, new, strict=True)]

    first = grade_sources(DOUBLE + QUADRUPLE, TALLY)
    second = grade_sources(DOUBLE + QUADRUPLE, TALLY + "print(1)")
    assert list_changes(first, second) == [False, False, True]
    assert (
        list_changes(second, grade_sources(WRONG_DOUBLE + QUADRUPLE, TALLY + "print(1)"))
        == [True] * 3
    )


def test_incremental_result_equals_full_result(incremental):
    choices = [
        ["", "K = 2", "K = 3", "\n\nK = 2", "K = 1 / 0", "from helper import K", "K = 1\nK += 1"],
        [DOUBLE, "def double(x):\n    return K * x", "def double(x:", "def duoble(x): pass"],
        [
            QUADRUPLE,
            "def quadruple(x):\n    return [][x]",
            "def quadruple(x):\n    return 2 * K * x",
        ],
    ]
    generator = random.Random(0)
    for _ in range(60):
        parts = [generator.choice(options) for options in choices]
        files = {
            "helper.py": f"K = {generator.choice('23')}".encode(),
            "tally.py": f"from doubling import double\n{TALLY}".encode(),
        }
        if generator.random() < 0.5:
            files["doubling.py"] = "\n".join(parts).encode()
        else:
            files["doubling.ipynb"] = make_notebook(*parts)
        version = make_version(incremental, files)
        verdicts = {}
        for target in generator.sample([*incremental.checks_by_target], 3):
            verdicts |= incremental.grade(version, [target])
        expected = incremental.judge.grade(version.submission).checks
        assert incremental.combine_verdicts(verdicts).checks == expected


def test_hint_reveals_one_hint_per_call(course):
    first = run_grader("hint", cwd=course).stdout
    assert "Hint 1 of 2 for double" in first
    assert "Add x to itself." not in first
    for _ in range(2):
        assert "1. Think of pairs.\n  2. Add x" in run_grader("hint", "double", cwd=course).stdout
    state = course / ".grader" / "hints.json"
    assert json.loads(state.read_bytes()) == {"format": 1, "shown": {"double": 2}}
    assert "no hints for Tally" in run_grader("hint", "Tally", cwd=course).stdout
    state.write_text("{")
    assert "Hint 1 of 2" in run_grader("hint", "double", cwd=course).stdout
    state.write_text('{"format": 2}')
    assert "Upgrade" in run_grader("hint", "double", cwd=course, status=2).stderr


def test_reset_backs_up_every_version(course):
    path = course / "exercises" / "doubling.py"
    stub = path.read_bytes()
    for version in (DOUBLE, WRONG_DOUBLE):
        path.write_text(version)
        assert "backups" in run_grader("reset", "doubling", cwd=course).stdout
        assert path.read_bytes() == stub
    replace_cells(course / "course.ipynb", double=DOUBLE)
    assert "course.ipynb is unchanged" in run_grader("reset", "doubling", cwd=course).stdout
    backups = sorted((course / ".grader" / "backups").iterdir())
    assert [backup.read_text() for backup in backups] == [DOUBLE, WRONG_DOUBLE]


def test_pack_includes_helpers_and_answers_and_grades_zip(course):
    files = {
        "doubling.py": f"from helper import double\n{QUADRUPLE}",
        "helper.py": DOUBLE,
        ".secret": "hidden",
    }
    write_files(course / "exercises", files)
    replace_cells(course / "course.ipynb", Tally=TALLY)
    with (course / "exercises" / "answers.md").open("a") as file:
        file.write("It is two of a kind.\n")
    output = " ".join(run_grader("pack", cwd=course).stdout.split())
    with zipfile.ZipFile(course / "submission.zip") as archive:
        names = sorted(archive.namelist())
    assert names == ["answers.md", "course.ipynb", "doubling.py", "helper.py", "tally.py"]
    for text in ("kB 1 answer", "kB used by your code", "Written answers: 1 of 1.", "3/3"):
        assert text in output


@pytest.mark.parametrize("out", ["exercises/mine.zip", "course.ipynb"])
def test_pack_rejects_output_path_inside_submission(course, out):
    before = sorted((path, path.stat().st_size) for path in course.rglob("*"))
    run_grader("pack", "--out", out, cwd=course, status=2)
    assert sorted((path, path.stat().st_size) for path in course.rglob("*")) == before


def test_watch_cancels_run_on_newer_save(course):
    (course / "exercises" / "course.toml").write_text("[limits]\nseconds = 3600\n")
    path = course / "exercises" / "doubling.py"
    with start_watch(course) as (process, wait_for_screen):
        wait_for_screen("Next: write double")
        path.write_text("def double(x):\n    while True:\n        pass\n")
        judge = psutil.Process(process.pid)
        while all(child.cpu_times().user < 1.5 for child in judge.children(recursive=True)):
            time.sleep(0.1)
        path.write_text(DOUBLE + QUADRUPLE)
        assert "TIMEOUT" not in wait_for_screen("Next: write Tally")
