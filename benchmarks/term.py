"""A term of Moodle assignments, for timing `grader gradebook`."""

import copy
import random
from pathlib import Path

from benchmarks.tools import write_file
from benchmarks.workloads import spell_number, write_download
from grader.classroom.gradebook.grades import compute_inputs_digest, load_finished_manifest
from grader.classroom.rosters.students import Student
from grader.classroom.storage.store import Store
from grader.model.course import Course

ASSIGNMENTS = [f"hw{number}" for number in range(1, 13)]

_SOLUTION = 'def double(x):\n    """Twice x."""\n    return 2 * x\n'
_CHECK = 'def test_double(student):\n    """Doubles."""\n    assert student.double(2) == 4\n'


def write_term(directory: Path, student_count: int) -> Path:
    """Write a course to `directory`, with a download and a worksheet of `student_count` rows."""
    tables = (
        f'[assignments.{name}]\nexercises = ["doubling"]\nweight = {1 + index % 3}\n'
        for index, name in enumerate(ASSIGNMENTS)
    )
    settings = '[late]\ndue = 2026-02-02T23:59:00Z\ntimezone = "UTC"\n'
    settings += "[gradebook]\ndrop_lowest = 2\nslip_days = 3\n"
    write_file(directory / "exercises/course.toml", settings + "".join(tables))
    write_file(directory / "solutions/doubling.py", _SOLUTION)
    write_file(directory / "exercises/checks/test_doubling.py", _CHECK)
    write_download(directory / "class.zip", "Moodle", [{"doubling.py": _SOLUTION}] * student_count)
    rows = (
        f"Participant {n},Student {spell_number(n)},s{n}@example.edu,,2026-02-0{1 + n % 4} 12:00\n"
        for n in range(1000, 1000 + student_count)
    )
    header = "Identifier,Full name,Email address,Grade,Last modified (submission)\n"
    write_file(directory / "worksheet.csv", "".join([header, *rows]))
    return directory


def copy_first_assignment(directory: Path) -> None:
    """Derive the other output directories in `directory` from the graded first one.

    Each gets other participant numbers and another row order, and only the files that a join reads.
    """
    course, source = Course(directory), Store(directory / ASSIGNMENTS[0])
    for index, name in enumerate(ASSIGNMENTS[1:], 1):
        manifest, totals = load_finished_manifest(source, course), source.load_totals()
        for row in [*manifest.entries, *totals.students]:
            row.student = _renumber_student(row.student, 10**6 * index)
        random.Random(index).shuffle(totals.students)
        store, manifest.assignment = Store(directory / name), name
        store.save_manifest(manifest)
        totals.inputs_digest = compute_inputs_digest(store, manifest, course)
        store.save_totals(totals)


def _renumber_student(student: Student, offset: int) -> Student:
    number = str(int(student.lms_id) + offset)
    return copy.replace(student, key=f"{student.name}_{number}", lms_id=number)
