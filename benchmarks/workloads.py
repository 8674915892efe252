"""Courses, classes and downloads of any size, for timing grader's own commands."""

import base64
import random
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from benchmarks.environments import REPOSITORY
from benchmarks.programs import ASSIGNMENT, SOLUTION
from benchmarks.tools import write_file

CORE = ("perceptron_update", "boolean_gates", "mlp_backprop")

type SubmissionFiles = dict[str, str]  # One student's files by name.

# How each LMS names a student's file in its download.
DOWNLOADS = {
    "Canvas": "student{letters}_{number}_9{number}_{file}",
    "Moodle": "Student {letters}_{number}_assignsubmission_file/{file}",
    "Blackboard": "Homework_s{number}_attempt_2026-02-04-13-20-00_{file}",
    "Brightspace": "{number}-2002 - Student {letters} - Feb 4, 2026 120 PM/{file}",
    "Gradescope": "export/submission_{number}/{file}",
}


def copy_builtin_course(directory: Path) -> Path:
    """Copy the built-in exercises and solutions to `directory`, and return it."""
    for name in ("exercises", "solutions"):
        ignore = shutil.ignore_patterns("private", "__pycache__")
        shutil.copytree(REPOSITORY / name, directory / name, ignore=ignore)
    return directory


def write_solved_release(course: Path, directory: Path) -> Path:
    """Write a release of `course` to `directory`, with the solutions in place of the stubs."""
    shutil.copytree(course / "exercises", directory / "exercises")
    for solution in (course / "solutions").glob("*.py"):
        shutil.copy(solution, directory / "exercises")
    return directory


def write_repeated_course(directory: Path, exercises: int) -> Path:
    """Write a course to `directory` with `exercises` renamed copies of the peers' assignment."""
    checks = (ASSIGNMENT / "properties_grader.py").read_text()
    checks_directory = directory / "exercises" / "checks"
    write_file(checks_directory / "strategies.py", (ASSIGNMENT / "strategies.py").read_text())
    for index in range(exercises):
        name = f"part_{index:02}"
        write_file(directory / "solutions" / f"{name}.py", rename_functions(SOLUTION, index))
        write_file(checks_directory / f"test_{name}.py", rename_functions(checks, index))
    return directory


def rename_functions(text: str, index: int) -> str:
    """Return `text` with `index` appended to the names of the assignment's functions."""
    functions = "|".join(re.findall(r"(?m)^def (\w+)", SOLUTION))
    return re.sub(rf"\b({functions})\(", rf"\1_{index}(", text)


def write_array_course(directory: Path, side: int) -> Path:
    """Write a course to `directory` whose check passes five `side` by `side` arrays."""
    solution = '"""Arrays."""\n\ndef centre(X):\n    """Centre."""\n    return X - X.mean(axis=0)\n'
    check = f"""
import numpy as np
import pytest
from grader import assert_close

@pytest.mark.parametrize("seed", range(5))
def test_centre(student, reference, seed):
    "Each column has mean zero."
    X = np.random.default_rng(seed).normal(size=({side}, {side}))
    assert_close(student.centre(X), reference.centre(X))
"""
    write_file(directory / "solutions" / "arrays.py", solution)
    write_file(directory / "exercises" / "checks" / "test_arrays.py", check)
    return directory


def generate_core_class(students: int) -> Iterator[SubmissionFiles]:
    """Yield distinct submissions for `students`. Half of all files contain a known mistake."""
    solutions = REPOSITORY / "solutions"
    correct = {name: (solutions / f"{name}.py").read_text("utf-8") for name in CORE}
    wrong = {
        name: [path.read_text("utf-8") for path in sorted(solutions.glob(f"mistakes/{name}/*.py"))]
        for name in CORE
    }
    rng = random.Random(0)
    for index in range(students):
        yield {
            f"{name}.py": _make_unique(
                correct[name] + (rng.choice(wrong[name]) if rng.random() < 0.5 else ""), index
            )
            for name in CORE
        }


def _make_unique(text: str, index: int) -> str:
    """Return `text` with an assignment of `index` at the start of every function."""
    return re.sub(r"(?ms)^def .*?:$", rf"\g<0>\n    author = {index}", text)


def write_class(directory: Path, submissions: Iterable[SubmissionFiles]) -> Path:
    """Write each of `submissions` to its own subdirectory of `directory`."""
    for index, files in enumerate(submissions):
        for name, text in files.items():
            write_file(directory / f"s{index:05}" / name, text)
    return directory


def write_download(path: Path, lms: str, submissions: Sequence[SubmissionFiles]) -> Path:
    """Write `submissions` to the zip `path`, in the layout of `lms`."""
    metadata = []
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, files in enumerate(submissions, start=1000):
            for file, text in files.items():
                name = DOWNLOADS[lms].format(number=number, letters=spell_number(number), file=file)
                archive.writestr(name, text)
            metadata.append(
                f"submission_{number}:\n  :submitters:\n  - :name: Student {spell_number(number)}\n"
                f"    :sid: '{number}'\n  :created_at: 2026-02-04 13:20:00.000000000 Z\n"
            )
        if lms == "Gradescope":
            archive.writestr("export/submission_metadata.yml", "".join(metadata))
    return path


def write_canvas_sheet(path: Path, students: int) -> Path:
    """Write to `path` the Canvas gradebook for a download with `students` students."""
    rows = [f'"Student, {spell_number(n)}",{n},A,\n' for n in range(1000, 1000 + students)]
    return write_file(path, "".join(["Student,ID,Section,Homework (1)\n", *rows]))


def spell_number(number: int) -> str:
    """Return `number` with a letter for each digit, for use in a name."""
    return str(number).translate(str.maketrans("0123456789", "abcdefghij"))


def build_messy_notebook(files: SubmissionFiles, megabytes: float) -> str:
    """Return `files` as a notebook with magics, a training loop and `megabytes` of images."""
    image = base64.b64encode(random.Random(0).randbytes(75_000)).decode()
    plot = [new_output("display_data", data={"image/png": image})]
    cells = [
        new_code_cell("%matplotlib inline\n!pip install numpy\nfrom google.colab import drive")
    ]
    for name, text in files.items():
        cells += [new_markdown_cell(f"# {name}"), *map(new_code_cell, text.split("\n\n\n"))]
    cells.append(new_code_cell("for epoch in range(10**9):\n    print(epoch)"))
    cells += [new_code_cell("plt.show()", outputs=plot) for _ in range(round(10 * megabytes))]
    return nbformat.writes(new_notebook(cells=cells))
