import pytest
from classroom_support import DOUBLE, DOUBLE_POSITIVE, SHOUT, Classroom
from support import run_grader

from grader.classroom.gradebook.export import export_grades
from grader.errors import GraderError
from grader.model.course import Course

# A sheet is written with each cell to be filled as «before→after».
CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,HW 1 (7),HW 10 (8),Current Score\r
,,,,,Manual Posting,,\r
    Points Possible,,,,,4.00,10.00,(read only)\r
"Doe, Jane",12,011,jd2,A,«→3»,9.50,95.0\r
"Doe, Jane",11,012,jd1,"A\r\nand ""B\"\"",«1.00→4»,,\r
"Roe, Pat",13,013,pr,A,2.00,,\r
"Poe, Sam",14,014,sp,A,EX,,\r
"Low, Al",15,015,al,A,«→0»,,\r
"New, Bo",16,016,bn,A,,,\r
"Off, Di",17,017,do,A,3.00,,"""
SHEETS = {
    "Canvas": (CANVAS, "utf-8", "hw 1", None),
    "Moodle": (
        'Identifier,"Full name","Email address",Grade,"Maximum Grade","Feedback comments"\n'
        '"Participant 901","Jane Doe",jd1@example.edu,"«→10»","10,00",\n'
        '"Participant 902","Jane Doe",jd2@example.edu,«→"7,5"»,"10,00","Hi, Jane"\n'
        '"Participant 903","Pat Roe",pr@example.edu,,"10,00",\n',
        "utf-8-sig",
        None,
        True,
    ),
    "Blackboard": (
        '"Last Name"\t"Username"\t"Total [Total Pts: up to 4 Score] |1"\t"HW [Total Pts: 4] |2"\r\n'
        '"Doe"\t"jd1"\t""\t"«Needs Grading→4»"\r\n'
        '"Roe"\t"pr"\t""\t"Needs Grading"\r\n',
        "utf-16",
        None,
        None,
    ),
    "Brightspace": (
        "OrgDefinedId,HW Points Grade <Numeric MaxPoints:8 Weight:2>,End-of-Line Indicator\n"
        "#11,«→6»,#\n#012,«→8»,#\n#013,,#\n",
        "utf-8",
        None,
        True,
    ),
}


def render_sheet(sheet, after):
    parts = sheet.replace("»", "«").split("«")
    return "".join(part.split("→")[after] if "→" in part else part for part in parts)


@pytest.fixture(scope="module")
def classroom(tmp_path_factory):
    classroom = Classroom(
        tmp_path_factory,
        {
            "doejane_11_1_work.py": DOUBLE + SHOUT,
            "doejane_12_2_work.py": DOUBLE_POSITIVE + SHOUT,
            "roepat_LATE_13_3_work.py": DOUBLE + SHOUT,
            "poesam_14_4_work.py": DOUBLE,
        },
    )
    roster = """
        Student,ID,SIS User ID,SIS Login ID,Section,Email
        "Doe, Jane",11,012,jd1,A,jd1@example.edu
        "Doe, Jane",12,011,jd2,A,jd2@example.edu
        "Roe, Pat",13,013,pr,A,pr@example.edu
        "Poe, Sam",14,014,sp,A,
        "Low, Al",15,015,al,A,
        "Off, Di",17,017,do,A,
        """
    late = "[late]\ndue = 2026-10-05T23:59:00-04:00\n"
    classroom.write({"roster.csv": roster, "exercises/course.toml": late})
    classroom.grade("--roster", "roster.csv")
    return classroom


def export_sheet(classroom, content, column=None, scale=None):
    classroom.write({"sheet.csv": content})
    paths = classroom.root / "sheet.csv", classroom.root / "filled.csv"
    export_grades(
        [classroom.out], Course(classroom.root), *paths, [column] if column else [], scale
    )
    return (classroom.root / "filled.csv").read_bytes()


@pytest.mark.parametrize("lms", SHEETS)
def test_export_changes_only_grade_cells(classroom, lms):
    sheet, encoding, column, scale = SHEETS[lms]
    filled = export_sheet(classroom, render_sheet(sheet, False).encode(encoding), column, scale)
    assert filled == render_sheet(sheet, True).encode(encoding)


def test_export_lists_unchanged_rows(classroom):
    classroom.write({"canvas.csv": render_sheet(CANVAS, False).encode()})
    arguments = ["out", "canvas.csv", "--column", "HW 1", "--out"]
    output = run_grader("export", *arguments, "upload.csv", cwd=classroom.root).stdout
    for heading, student in [
        ("needs review", "Roe, Pat: Marked late"),
        ("excused", "Poe, Sam"),
        ("No submission", "Low, Al: 0"),
        ("or several do", "New, Bo"),
        ("the sheet has a grade", "Off, Di"),
        ("Replaced", "Doe, Jane: 1.00 -> 4"),
    ]:
        assert f"{heading} (1):\n  {student}" in output
    assert (
        "itself"
        in run_grader("export", *arguments, "canvas.csv", cwd=classroom.root, status=2).stderr
    )


@pytest.mark.parametrize("name", ["adjustments.csv", "marks.csv", "Grades.csv", "records/a.json"])
def test_export_rejects_reserved_path(classroom, name):
    classroom.write({"canvas.csv": render_sheet(CANVAS, False).encode()})
    arguments = ["out", "canvas.csv", "--column", "HW 1", "--out", classroom.out / name]
    assert "reserved" in run_grader("export", *arguments, cwd=classroom.root, status=2).stderr


@pytest.mark.parametrize(
    "name", ["roster.csv", "solutions/doubling.py", "copy.csv", "empty.csv", "out/summary.txt"]
)
def test_export_rejects_existing_file(classroom, name):
    sheet = render_sheet(CANVAS, False).encode()
    classroom.write({"canvas.csv": sheet, "copy.csv": sheet, "empty.csv": b""})
    original = (classroom.root / name).read_bytes()
    arguments = ["out", "canvas.csv", "--column", "HW 1", "--out", name]
    assert name in run_grader("export", *arguments, cwd=classroom.root, status=2).stderr
    assert (classroom.root / name).read_bytes() == original


def test_export_replaces_previous_export_unless_modified(classroom):
    path = classroom.root / "repeated.csv"
    arguments = ["export", "out", "canvas.csv", "--column", "HW 1", "--out", path]
    for sheet in (CANVAS, CANVAS.replace("9.50", "9.75")):
        classroom.write({"canvas.csv": render_sheet(sheet, False).encode()})
        run_grader(*arguments, cwd=classroom.root)
        assert path.read_bytes() == render_sheet(sheet, True).encode()
    modified = path.read_bytes().replace(b"EX", b"2")
    path.write_bytes(modified)
    run_grader(*arguments, cwd=classroom.root, status=2)
    assert path.read_bytes() == modified


def test_export_rejects_output_inside_exercises(classroom):
    classroom.write({"canvas.csv": render_sheet(CANVAS, False).encode()})
    arguments = ["out", "canvas.csv", "--column", "HW 1", "--out", "exercises/data/upload.csv"]
    run_grader("export", *arguments, cwd=classroom.root, status=2)
    assert not (classroom.root / "exercises/data/upload.csv").exists()


@pytest.mark.parametrize(
    ("sheet", "column", "cause"),
    [
        (CANVAS, None, r"--column .*'HW 1 \(7\)', 'HW 10 \(8\)'"),
        (CANVAS, "HW", "--column"),
        (CANVAS, "HW 10", "out of 4 points and the column out of 10"),
        ("Username,HW Points Grade\nnobody,\n", None, "No row"),
    ],
)
def test_export_rejects_ambiguous_sheet(classroom, sheet, column, cause):
    with pytest.raises(GraderError, match=cause):
        export_sheet(classroom, render_sheet(sheet, False).encode(), column)


def test_export_fills_translated_moodle_worksheet(tmp_path_factory):
    files = {f"Jo Doe_{n}_assignsubmission_file/a.py": DOUBLE + SHOUT * (n - 1) for n in (1, 2)}
    classroom = Classroom(tmp_path_factory, files)
    classroom.grade()
    sheet = "Identifiant;Nom complet;Note;Note maximale\n"
    sheet += "Participant2;Jo Doe;«→10»;10,00\nParticipant1;Jo Doe;«→7,5»;10,00\n"
    sheet += "Participant3;Jo Doe;;10,00\n"
    assert (
        export_sheet(classroom, render_sheet(sheet, False), "Note", True)
        == render_sheet(sheet, True).encode()
    )


def test_export_withholds_zero_while_submission_is_unmatched(tmp_path_factory):
    classroom = Classroom(tmp_path_factory, {"ann.py": DOUBLE, "bobby.py": DOUBLE})
    sheet = "Username,HW Points Grade\nann,«→3»\nbob,\n"
    classroom.write({"roster.csv": render_sheet(sheet, False)})
    assert "not on the roster (1):\n  bobby" in classroom.grade("--roster", "roster.csv")
    assert export_sheet(classroom, render_sheet(sheet, False)) == render_sheet(sheet, True).encode()


def test_export_withholds_zero_for_canvas_team_member(tmp_path_factory):
    classroom = Classroom(tmp_path_factory, {"teamred_11_1_work.py": DOUBLE})
    sheet = "Student,ID,Section,HW (1)\nJane Doe,11,A,«→3»\nPat Roe,12,A,\n"
    classroom.write({"roster.csv": render_sheet(sheet, False)})
    classroom.grade("--roster", "roster.csv")
    assert export_sheet(classroom, render_sheet(sheet, False)) == render_sheet(sheet, True).encode()
