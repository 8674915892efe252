"""`--assignment` in the commands for releases, students, bundles and CI."""

import json
import shutil
import zipfile

import pytest
from classroom_support import DOUBLE, Classroom
from support import run_grader, run_json, write_files

FILES = {
    "exercises/course.toml": """
        order = ["doubling", "quadrupling", "shouting"]

        [late]
        percent_per_day = 50

        [assignments]
        hw1 = {exercises = ["doubling"], due = 2026-10-05T23:59:00-04:00}
        hw2 = {exercises = ["quadrupling"], due = 2026-10-19T23:59:00-04:00}
        hw3 = {exercises = ["shouting"]}
        """,
    "exercises/questions.toml": """
        question = [
            {id = "why", exercise = "doubling", text = "Why?"},
            {id = "later", exercise = "quadrupling", text = "A question for later"},
        ]
        """,
    "solutions/quadrupling.py": '''
        from doubling import double

        def quadruple(x):
            """Four times x."""
            return double(double(x))
        ''',
    "exercises/checks/test_quadrupling.py": '''
        def test_quadruple(student):
            """Quadruples a number."""
            assert student.quadruple(3) == 12
        ''',
}


@pytest.fixture(scope="module")
def classroom(tmp_path_factory):
    classroom = Classroom(tmp_path_factory, {})
    classroom.write(FILES)
    classroom.run("build", "--jobs", 1)
    for name in ("hw1", "hw2"):
        classroom.run("release", name, "--assignment", name, "--jobs", 1)
    return classroom


def read_tree(directory):
    paths = (path for path in directory.rglob("*") if path.is_file() and path.suffix != ".whl")
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def test_release_has_nothing_of_later_assignments(classroom):
    files = read_tree(classroom.root / "hw1")
    text = " ".join(files).encode() + b"".join(files.values())
    assert not any(word in text for word in (b"quadrupl", b"shouting", b"for later", b"hw2"))
    assert {"hw1.ipynb", "exercises/doubling.py", "exercises/hw1-answers.md"} <= files.keys()
    assert b"grader run --assignment hw1" in files[".github/workflows/grader.yml"]


def test_release_works_without_the_earlier_one(classroom, tmp_path):
    student = shutil.copytree(classroom.root / "hw2", tmp_path / "student")
    assert run_json(student, "--assignment", "hw2")["max_score"] == 1
    assert (student / "exercises/doubling.py").exists()


@pytest.mark.parametrize("method", ["copy", "command"])
def test_later_release_keeps_the_work(classroom, tmp_path, method):
    student = shutil.copytree(classroom.root / "hw1", tmp_path / "student")
    work = {"exercises/doubling.py": DOUBLE, "exercises/hw1-answers.md": b"Because."}
    work["hw1.ipynb"] = (student / "hw1.ipynb").read_bytes() + b"\n"
    write_files(student, work)
    if method == "copy":
        shutil.copytree(classroom.root / "hw2", student, dirs_exist_ok=True)
    else:
        classroom.run("release", student, "--assignment", "hw2", "--jobs", 1)
    assert work.items() <= read_tree(student).items()

    shutil.copy(classroom.root / "solutions/quadrupling.py", student / "exercises")
    assert [run_json(student, *o)["score"] for o in ([], ["--assignment", "hw1"])] == [3, 2]
    for name, expected in [
        ("hw1", {"doubling.py", "hw1-answers.md", "hw1.ipynb"}),
        ("hw2", {"doubling.py", "quadrupling.py", "hw2-answers.md", "hw2.ipynb"}),
    ]:
        run_grader("pack", "--assignment", name, cwd=student)
        with zipfile.ZipFile(student / "submission.zip") as archive:
            assert set(archive.namelist()) == expected


def test_bundle_applies_the_policy_of_its_assignment(classroom, tmp_path):
    assert "Pass --assignment" in classroom.run("bundle", "gradescope", status=2)
    classroom.run("bundle", "gradescope", "--assignment", "hw1")
    with zipfile.ZipFile(classroom.root / "gradescope.zip") as archive:
        archive.extractall(tmp_path / "source")
    metadata = json.dumps({"created_at": "2026-10-06T09:00:00-04:00", "assignment": {}})
    write_files(tmp_path, {"submission/doubling.py": DOUBLE, "submission_metadata.json": metadata})
    run_grader("host", "gradescope", "--root", tmp_path)
    assert json.loads((tmp_path / "results/results.json").read_bytes())["score"] == 1.5


@pytest.mark.parametrize(
    ("service", "path"), [("github", ".github/workflows/grader.yml"), ("gitlab", ".gitlab-ci.yml")]
)
def test_ci_grades_the_assignment(classroom, service, path):
    assert "Did you mean hw" in classroom.run("ci", service, "--assignment", "hw9", status=2)
    classroom.run("ci", service, "--assignment", "hw2")
    assert '"$SUBMISSIONS" --assignment hw2 --out' in (classroom.root / path).read_text()
