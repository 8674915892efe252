"""A whole term, compared with grades that this file computes without the grader."""

import math
import zipfile
from datetime import datetime, timedelta
from fractions import Fraction

import openpyxl
import pytest
from classroom_support import (
    DOUBLE,
    DOUBLE_POSITIVE,
    SHOUT,
    WHISPER,
    Classroom,
    build_csv,
    build_workbook,
    build_zip,
)

SETTINGS = """
    [late]
    timezone = "America/New_York"

    [gradebook]
    drop_lowest = 1
    slip_days = 2

    [assignments.hw1]
    exercises = ["doubling"]
    due = 2026-10-05T23:59:00-04:00
    weight = 2

    [assignments.hw2]
    exercises = ["shouting"]
    due = 2026-10-19T23:59:00-04:00
    percent_per_day = 25
    max_percent = 50

    [assignments.hw3]
    exercises = ["negating"]
    due = 2026-10-26T23:59:00-04:00
    weight = 3
    column = "Project"
"""
NEGATING = {
    "solutions/negating.py": 'def negate(x):\n    """Minus x."""\n    return -x\n',
    "exercises/checks/test_negating.py": '''
        import pytest

        @pytest.mark.points(3)
        def test_positive(student):
            """Negates a positive number."""
            assert student.negate(2) == -2

        @pytest.mark.points(2)
        def test_zero(student):
            """Negates zero."""
            assert student.negate(0) == 0
        ''',
}
ADDED_CHECK = '''
    def test_below_zero(student):
        """Negates a negative number."""
        assert student.negate(-31337) == 31337
'''
NEGATE = b"def negate(x):\n    return 0 - x\n"
NEGATE_POSITIVE = b"def negate(x):\n    return -abs(x)\n"

NAMES = {"ann": "Ann Lee", "an2": "Ann Lee", "bo": "Bo Müller", "cy": "Cy O'Neil", "di": "李雷"}
TEAMS = {"ann": "Red", "bo": "Red", "an2": "Team_2", "cy": "Team_2", "di": "Blue"}
# Name: (exercise, due, weight, percent per day, largest penalty, maximum after the regrade)
ASSIGNMENTS = {
    "hw1": ("doubling", datetime(2026, 10, 5, 23, 59), 2, 10, 100, 3),
    "hw2": ("shouting", datetime(2026, 10, 19, 23, 59), 1, 25, 50, 1),
    "hw3": ("negating", datetime(2026, 10, 26, 23, 59), 3, 10, 100, 6),
}
POINTS = {DOUBLE: 3, DOUBLE_POSITIVE: 2, SHOUT: 1, WHISPER: 0, NEGATE: 6, NEGATE_POSITIVE: 5}
# The final attempts, by student or team: (code, hours after the deadline)
WORK = {
    "hw1": {
        "ann": (DOUBLE, -5),
        "an2": (DOUBLE_POSITIVE, 30),
        "bo": (DOUBLE, 2),
        "cy": (DOUBLE, 70),
        "di": (DOUBLE, -1),
    },
    "hw2": {"ann": (SHOUT, 100), "an2": (SHOUT, 1), "bo": (WHISPER, -9), "cy": (SHOUT, -2)},
    "hw3": {"Red": (NEGATE_POSITIVE, 26), "Team_2": (NEGATE, 3), "Blue": (NEGATE, -48)},
}
FIRST_ATTEMPT = {"bo": (DOUBLE_POSITIVE, -3)}  # Of hw1.
EXTRA_DAYS = {("hw1", "cy"): 2}


def compute_expected(student):
    """Return the scores of `student`, their total in percent and the slip days that they used."""
    scores, shares, slip_days = {}, [], 2
    for name, (_, _, weight, rate, cap, maximum) in ASSIGNMENTS.items():
        code, hours = WORK[name].get(student) or WORK[name].get(TEAMS[student], (WHISPER, 0))
        days = max(0, math.ceil(hours / 24) - EXTRA_DAYS.get((name, student), 0))
        covered = min(days, slip_days)
        slip_days -= covered
        scores[name] = POINTS[code] * (1 - Fraction(min(cap, rate * (days - covered)), 100))
        shares.append((scores[name] / maximum, -weight))
    kept = sorted(shares)[1:]
    total = 100 * sum(share * weight for share, weight in kept) / sum(w for _, w in kept)
    return [*map(float, scores.values()), float(total), 2 - slip_days]


def write_download(classroom, stem, name, work):
    """Write Moodle's zip and worksheet for `work`. Its numbers differ in each assignment."""
    exercise, due, *_ = ASSIGNMENTS[name]
    is_team = name == "hw3"
    shift = list(ASSIGNMENTS).index(name)
    files, rows = {}, [["Identifier", "Full name", "Email address", "Status"]]
    rows[0] += ["Group"] * is_team + ["Grade", "Maximum Grade", "Last modified (submission)"]
    for index, (student, full_name) in enumerate(NAMES.items()):
        number, owner = 11 + (index + shift) % len(NAMES), TEAMS[student] if is_team else student
        time = "-"
        if owner in work:
            code, hours = work[owner]
            group_number = 11 + sorted(work).index(owner)
            prefix = f"{owner.replace('_', ' ')}_{group_number}"
            prefix = prefix if is_team else f"{full_name}_{number}"
            files[f"{prefix}_assignsubmission_file/{exercise}.py"] = code
            time = f"{due + timedelta(hours=hours):%A, %d %B %Y, %I:%M %p}"
        status = "Submitted for grading" if owner in work else "No submission"
        identity = [f"Participant {number}", full_name, f"{student}@example.edu", status]
        rows.append([*identity, *[owner] * is_team, "", "10.00", time])
    classroom.write({f"{stem}.zip": build_zip(files), f"{stem}.csv": build_csv(rows)})


def grade_download(classroom, stem, name, *options):
    return classroom.grade("--roster", f"{stem}.csv", *options, source=f"{stem}.zip", out=name)


@pytest.fixture(scope="module")
def term(tmp_path_factory):
    classroom = Classroom(tmp_path_factory, {})
    classroom.write({**NEGATING, "exercises/course.toml": SETTINGS})
    classroom.run("build", "--jobs", 1)
    write_download(classroom, "early", "hw1", WORK["hw1"] | FIRST_ATTEMPT)
    for name, work in WORK.items():
        write_download(classroom, name, name, work)
    grade_download(classroom, "early", "hw1", "--assignment", "hw1")
    grade_download(classroom, "hw2", "hw2", "--assignment", "hw2")
    grade_download(classroom, "hw3", "hw3", "--assignment", "hw3")
    classroom.resubmission = grade_download(classroom, "hw1", "hw1")
    classroom.write({"solutions/checks/test_negating.py": ADDED_CHECK})
    classroom.regrade = classroom.grade(source="hw3.zip", out="hw3")
    extensions = build_workbook([["student", "extra_days"], ["cy@example.edu", 2]])
    classroom.write({"hw1/extensions.xlsx": extensions})
    classroom.join = classroom.run("gradebook", "hw3", "hw1", "hw2", "--out", "term.csv")
    return classroom


def test_gradebook_equals_independent_computation(term):
    columns = [*ASSIGNMENTS, "total", "slip_days_used"]
    actual = {
        row["student"]: [float(row[c]) for c in columns] for row in term.read_sheet("term.csv")
    }
    assert actual == {
        f"{student}@example.edu": pytest.approx(compute_expected(student), abs=1e-4)
        for student in NAMES
    }


def test_workbook_has_the_same_numbers(term):
    term.run("gradebook", "hw1", "hw2", "hw3", "--out", "term.xlsx")
    header, *rows = openpyxl.load_workbook(term.root / "term.xlsx").active.values
    totals = [float(row["total"]) for row in term.read_sheet("term.csv")]
    assert [row[header.index("total")] for row in rows] == totals


def test_each_changed_score_is_listed_with_its_cause(term):
    assert "Bo Müller_13: 2 -> 2.7 (new submission; changed submission time" in term.resubmission
    assert "-> 6, now out of 6 (changed checks" in term.regrade
    assert "Cy O'Neil_14: 2.1 -> 2.7 (changed extension: late penalty 30% -> 10%)" in term.join


def test_upload_fills_every_assignment(term):
    titles = ["HW 1 Points Grade", "HW 2 Points Grade", "Project Points Grade"]
    rows = [["Email", *titles], *([f"{student}@example.edu", "", "", ""] for student in NAMES)]
    term.write({"sheet.csv": build_csv(rows)})
    term.run("export", "hw1", "hw2", "hw3", "sheet.csv", "--out", "upload.csv")
    for student, row in zip(NAMES, term.read_sheet("upload.csv"), strict=True):
        assert [float(row[t]) for t in titles] == pytest.approx(compute_expected(student)[:3])


def test_export_withholds_late_work_without_the_earlier_assignments(term):
    output = term.run("export", "hw2", "hw2.csv", "--no-scale", "--out", "hw2-upload.csv")
    assert [row["Grade"] for row in term.read_sheet("hw2-upload.csv")] == ["", "", "0", "1", "0"]
    assert "Slip days depend on hw1" in output


def test_feedback_zip_has_a_page_for_each_team_member(term):
    term.run("feedback", "hw3", "--out", "feedback.zip")
    with zipfile.ZipFile(term.root / "feedback.zip") as archive:
        pages = {name: archive.read(name).decode() for name in archive.namelist()}
    numbers = {r["Identifier"].split()[1]: r["Full name"] for r in term.read_sheet("hw3.csv")}
    assert set(pages) == {
        f"{v}_{k}_assignsubmission_file/feedback.html" for k, v in numbers.items()
    }
    page = pages["Bo Müller_15_assignsubmission_file/feedback.html"]
    assert "Negates a negative number." in page and "2 days late" in page
    assert not any(text in page for text in ("31337", "Ann Lee", "<script", "://", "<link"))


@pytest.mark.parametrize(
    ("source", "out", "options", "cause"),
    [
        ("hw2.zip", "hw1", [], "another assignment"),
        ("hw2.zip", "hw1", ["--assignment", "hw1"], "another assignment"),
        ("hw2.zip", "hw1", ["--assignment", "hw2"], "grades of hw1, not hw2"),
        ("hw2.zip", "new", ["--assignment", "hw1"], "work on shouting"),
        ("hw2.zip", "new", [], "Pass --assignment"),
        ("hw1.zip", "hw1", ["--only", "shouting"], "not in hw1"),
    ],
)
def test_download_of_another_assignment_is_refused(term, source, out, options, cause):
    def read_directory():
        return {p: p.read_bytes() for p in (term.root / "hw1").rglob("*") if p.is_file()}

    before = read_directory()
    assert cause in term.grade(*options, source=source, out=out, status=2)
    assert read_directory() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["hw1", "hw1", "--out", "a.csv"], "both hw1"),
        (["hw1", "--out", "hw1.csv"], "not an unmodified export"),
        (["hw1", "--out", "hw1/marks.xlsx"], "reserved"),
        (["hw1", "--out", "exercises/a.csv"], "distributed to students"),
        (["hw1", "--out", "a.pdf"], ".csv or .xlsx"),
        (["solutions", "--out", "a.csv"], "not an --out directory"),
    ],
)
def test_gradebook_rejects_invalid_arguments(term, arguments, cause):
    assert cause in term.run("gradebook", *arguments, status=2)


def test_unsettled_and_ambiguous_grades_have_no_total(tmp_path_factory):
    classroom = Classroom(tmp_path_factory, {})
    for name, first_number, code in [("doubling", 10, DOUBLE), ("shouting", 20, SHOUT)]:
        work = [("Al Low", code), ("Jo Doe", code), ("Jo Doe", code), ("Pat Roe", code)]
        work += [("Sam Poe", code if name == "doubling" else b"")]
        work += [("Di Off", code)] * (name == "doubling")
        files = {
            f"{student}_{number}_assignsubmission_file/{name}.py": content
            for number, (student, content) in enumerate(work, first_number)
        }
        classroom.write({f"{name}.zip": build_zip(files)})
        classroom.grade("--only", name, source=f"{name}.zip", out=name)
    classroom.run("gradebook", "doubling", "shouting", "--out", "term.csv")
    columns = ("name", "doubling", "shouting", "total", "status")
    assert [tuple(row[c] for c in columns) for row in classroom.read_sheet("term.csv")] == [
        ("Al Low", "3", "1", "100", "graded"),
        ("Di Off", "3", "0", "50", "graded"),
        *[("Jo Doe", "3", "review", "", "review")] * 2,
        *[("Jo Doe", "review", "1", "", "review")] * 2,
        ("Pat Roe", "3", "1", "100", "graded"),
        ("Sam Poe", "3", "review", "", "review"),
    ]


def test_members_of_unknown_teams_get_no_zero(tmp_path_factory):
    classroom = Classroom(tmp_path_factory, {"ann.py": DOUBLE, "bob.py": DOUBLE})
    classroom.write({"teams/red.py": SHOUT, "teams/blue.py": SHOUT})
    classroom.grade("--only", "doubling", out="hw1")
    classroom.grade("--only", "shouting", source="teams", out="hw2")
    classroom.run("gradebook", "hw1", "hw2", "--out", "term.csv")
    assert {(r["total"], r["status"]) for r in classroom.read_sheet("term.csv")} == {("", "review")}
