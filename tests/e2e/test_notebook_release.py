"""The released notebook, and its precedence over the stubs."""

import json

import nbformat
import pytest
from live_support import (
    DOUBLE,
    QUADRUPLE,
    TALLY,
    WRONG_DOUBLE,
    copy_instructor_course,
    copy_student_course,
    get_function_statuses,
    replace_cells,
)
from support import run_grader, run_json, write_files

from grader.authoring.distribution import collect_student_files
from grader.authoring.notebooks import build_notebook_files
from grader.model.course import Course, get_builtin_course
from grader.testing.recordings import load_graded_names
from grader.testing.submissions import assemble_submission

PLACEHOLDER = "    raise NotImplementedError  # Replace this line with your code.\n"


@pytest.fixture
def directory(tmp_path_factory):
    return copy_student_course(tmp_path_factory)


def test_builtin_course_builds_one_valid_notebook():
    course = get_builtin_course()
    files = build_notebook_files(course)
    assert files == build_notebook_files(course)
    (content,) = files.values()
    notebook = nbformat.reads(content.decode(), as_version=4)
    nbformat.validate(notebook)
    sources = [cell.source for cell in notebook.cells]
    for exercise, names in load_graded_names(course).items():
        assert course.get_lesson_path(exercise).read_text("utf-8").strip() in sources
        for name in names:
            assert f" {name}" in sources[sources.index(f"check({name})") - 1]
    submission = assemble_submission(
        collect_student_files(course) | files, load_graded_names(course)
    )
    assert submission.exercises == {name: f"exercises/{name}.py" for name in course.exercises}
    assert (submission.missing, submission.notes, submission.attention) == ({}, [], [])


def test_cell_order_matches_stub(directory):
    cells = json.loads((directory / "course.ipynb").read_bytes())["cells"][2:]
    assert [cell["source"][0].strip() for cell in cells] == [
        "# On doubling",
        "## Exercise `doubling`",
        "def double(x):",
        "check(double)",
        "def quadruple(x):",
        "check(quadruple)",
        "### Question `why-even` (1 point)",
        "# tally",
        "## Exercise `tally`",
        "from doubling import double",
        "class Tally:",
        "check(Tally)",
    ]


def test_name_collision_builds_one_notebook_per_exercise(tmp_path_factory):
    root = copy_instructor_course(tmp_path_factory)
    with (root / "solutions" / "doubling.py").open("a") as file:
        file.write("START = 5\n")
    run_grader("build", "--jobs", 1, cwd=root)
    assert list(build_notebook_files(Course(root))) == ["doubling.ipynb", "tally.ipynb"]


def test_run_grades_notebook_without_notes(directory):
    replace_cells(directory / "course.ipynb", double=DOUBLE, quadruple=QUADRUPLE, Tally=TALLY)
    result = run_json(directory)
    assert (result["score"], result["notes"], result["attention"]) == (3, [], [])


def test_notebook_exercise_imports_exercise_from_module(directory):
    write_files(directory, {"exercises/doubling.py": DOUBLE})
    replace_cells(directory / "course.ipynb", Tally=TALLY)
    actual = get_function_statuses(run_json(directory))
    assert actual == {"double": "passed", "quadruple": "error", "Tally": "passed"}


@pytest.mark.parametrize(
    "source",
    [
        DOUBLE + PLACEHOLDER,
        DOUBLE + "    # raise NotImplementedError\n",
        "def double(x):\n    if x:\n        return 2 * x\n" + PLACEHOLDER,
        "def double(x):\n    if x < 0:\n        raise NotImplementedError('no')\n    return 2 * x",
        "def double(x):\n" + PLACEHOLDER + "double = lambda x: 2 * x",
    ],
)
@pytest.mark.parametrize("file", ["course.ipynb", "exercises/doubling.py"])
def test_implementation_takes_precedence_over_stub(directory, file, source):
    stub = (directory / "exercises" / "doubling.py").read_text()
    if file.endswith(".py"):
        (directory / file).write_text(f"{source}\n{stub[stub.index('def quadruple') :]}")
    else:
        replace_cells(directory / file, double=source)
    files = {
        name: (directory / name).read_bytes() for name in ("course.ipynb", "exercises/doubling.py")
    }
    assert (
        assemble_submission(files, load_graded_names(Course(directory))).exercises["doubling"]
        == file
    )


def test_implementation_in_module_and_notebook_is_flagged(directory):
    write_files(directory, {"exercises/doubling.py": DOUBLE})
    replace_cells(directory / "course.ipynb", double=WRONG_DOUBLE)
    assert "Both doubling.py and course.ipynb hold work" in run_json(directory)["attention"][0]
