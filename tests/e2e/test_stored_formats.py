"""What earlier releases stored still opens. Add an archive for a new format; never change one.

Each holds a built course with private cases, hints seen, and the marked grades of two students.
Only the first student is still in `class`.
"""

import csv
import signal
import subprocess
import sys
import zipfile
from itertools import count

import pytest
from support import (
    REPOSITORY,
    build_course,
    grade_class,
    index_checks_by_name,
    run_grader,
    run_json,
    write_files,
)

from grader.model.course import Course
from grader.testing import recordings
from grader.testing.cache_keys import CacheKeys

ARCHIVES = sorted((REPOSITORY / "tests" / "stored").glob("format_*.zip"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.stem)
def stored(request, tmp_path):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path)
    return tmp_path


def test_public_cases_grade_and_diagnose(stored):
    result = run_json(stored, "--submission", stored / "grades/files/s2.zip")
    assert (result["score"], result["max_score"], result["hidden_points"]) == (2, 3, 1)
    assert index_checks_by_name(result)["test_shout"]["mistake"] == "whispers"
    assert "What is x + x?" in run_grader("hint", "double", cwd=stored).stdout


def test_grades_export_without_grading(stored):
    write_files(
        stored, {"sheet.csv": "Student,ID,SIS Login ID,Section,HW (1)\nA,1,s1,,\nB,2,s2,,\n"}
    )
    run_grader("export", "grades", "sheet.csv", "--out", "filled.csv", cwd=stored)
    with (stored / "filled.csv").open(newline="") as sheet:
        assert [row["HW (1)"] for row in csv.DictReader(sheet)] == ["6", "3.5"]


def test_regrade_reuses_cases_and_keeps_marks(stored):
    kept = [*stored.glob("solutions/private/*.cases"), stored / "grades/marks.csv"]
    before = [path.read_bytes() for path in kept]
    run_grader("grade", "class", "--out", "grades", "--fresh", "--disposable-machine", cwd=stored)
    assert [path.read_bytes() for path in kept] == before
    with (stored / "grades/grades.csv").open(encoding="utf-8-sig", newline="") as sheet:
        rows = [(row["score"], row["status"], row["comment"]) for row in csv.DictReader(sheet)]
    assert rows == [("6", "graded", ""), ("3.5", "graded", "A bonus")]


def test_build_keeps_legacy_cases_that_match_reference(stored):
    paths = list(stored.glob("exercises/cases/*.cases"))
    before = [path.read_bytes() for path in paths]
    assert "(0 recorded now)" in run_grader("build", cwd=stored).stdout
    assert [path.read_bytes() for path in paths] == before


def test_legacy_cases_with_other_answers_are_stale(tmp_path):
    reference = "STEP = [1]\nfor step in [STEP]: step[0] = 2\ndef add(n): return n + STEP[0]\n"
    skipped = reference.replace("for step", "# for step")  # As the legacy loader ran it.
    check = "def test_add(student, reference): assert student.add(1) == reference.add(1)"
    files = {"solutions/sums.py": skipped, "exercises/checks/test_sums.py": check}
    course = Course(build_course(tmp_path / "course", files))
    submissions = {"right": {"sums.py": reference}, "wrong": {"sums.py": skipped}}
    grade_class(course.root, tmp_path, submissions, "--disposable-machine")
    write_files(course.root, {"solutions/sums.py": reference})
    for path in (course.get_cases_path("sums"), course.get_cases_path("sums", private=True)):
        suite = recordings.load_suite(path)
        assert not suite.is_legacy
        suite.is_legacy = True
        suite.reference_key = CacheKeys(course).hash_reference("sums")
        recordings.save_suite(path, recordings.load_interface(course, "sums"), suite)
    assert "is stale" in run_grader("run", cwd=course.root, status=2).stderr
    assert "is stale" in run_grader("verify", cwd=course.root, status=1).stdout
    assert "(1 recorded now)" in run_grader("build", cwd=course.root).stdout
    assert not recordings.load_suite(course.get_cases_path("sums")).is_legacy
    results = grade_class(course.root, tmp_path, submissions, "--disposable-machine")
    assert {name: result["score"] for name, result in results.items()} == {"right": 1, "wrong": 0}


KILL_BEFORE_RENAME = """
import itertools, os, signal, sys
from grader.cli import main
renames, limit = itertools.count(), int(sys.argv.pop(1))
def kill_at_limit(event, _):
    if event == "os.rename" and next(renames) == limit:
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill_at_limit)
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It sends SIGKILL.")
def test_migration_survives_a_kill_before_any_write(tmp_path):
    arguments = ["gradebook", "grades", "--out", "term.csv"]
    states = []
    for limit in count():
        root = tmp_path / str(limit)
        with zipfile.ZipFile(ARCHIVES[0]) as archive:
            archive.extractall(root)
        kept = {p: p.read_bytes() for p in root.glob("grades/*/*.zip")}
        kept |= {p: p.read_bytes() for p in root.glob("grades/[aem]*.csv")}
        command = [sys.executable, "-B", "-c", KILL_BEFORE_RENAME, str(limit), *arguments]
        status = subprocess.run(command, cwd=root, capture_output=True).returncode
        assert status in (0, -signal.SIGKILL)
        assert "Changed scores" not in run_grader(*arguments, cwd=root).stdout
        assert {path: path.read_bytes() for path in kept} == kept
        paths = (p for p in root.glob("grades/**/*") if p.is_file() and p.name[0] != ".")
        states.append({path.relative_to(root): path.read_bytes() for path in paths})
        if status == 0:
            break
    assert len(states) > 10 and all(state == states[-1] for state in states)
    assert {p.read_bytes() for p in root.glob("grades/attempts/*")} == {
        p.read_bytes() for p in root.glob("grades/files/*")
    }
    with (root / "term.csv").open(encoding="utf-8-sig", newline="") as sheet:
        assert [row["grades"] for row in csv.DictReader(sheet)] == ["6", "3.5"]
