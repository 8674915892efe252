"""Teams, and the LMS files that describe them."""

import zipfile

from classroom_support import DOUBLE, SHOUT, Classroom, build_csv

FULL = DOUBLE + SHOUT
QUESTIONS = """
    question = [
        {id = "why", exercise = "shouting", text = "Why?", points = 2},
        {id = "mar-1", exercise = "doubling", text = "How?", points = 3},
    ]
"""
CANVAS = """
    Student,ID,SIS Login ID,Section,HW (1)
    Points Possible,,,,4.00
    "Ashby, Ann",11,aa,A,
    "Brook, Bo",12,bb,A,
    "ใจดี, สมศักดิ์",13,ss,A,
    "İnce, Ece",14,ii,A,
    "Low, Al",15,al,A,N/A
    "Student, Test",16,0a1b2c,A,
"""
GROUPS = """
    name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id
    "Ashby, Ann",11,,aa,A,Ashby & Brook,7,
    "Brook, Bo",12,,bb,A,Ashby & Brook,7,
    "ใจดี, สมศักดิ์",13,,ss,A,,,
    "İnce, Ece",14,,ii,A,,,
    "Low, Al",15,,al,A,,,
    ,,,,,Empty group,8,
"""


def export_column(classroom, sheet, title):
    classroom.run("export", "out", sheet, "--out", "upload.csv")
    return [row[title] for row in classroom.read_sheet("upload.csv")]


def test_canvas_team_is_withheld_until_the_groups_are_known(tmp_path_factory):
    files = {
        "ashbybrook_11_901_work.py": FULL,
        "ใจดีสมศักดิ์_13_902_work.py": DOUBLE,
        f"{'İnceEce'.lower()}_14_903_work.py": SHOUT,
        "studenttest_16_904_work.py": b"pass",
    }
    classroom = Classroom(tmp_path_factory, files)
    classroom.write({"canvas.csv": CANVAS, "groups.csv": GROUPS})
    assert "5 students" in classroom.grade("--roster", "canvas.csv")
    assert export_column(classroom, "canvas.csv", "HW (1)")[1:] == ["4", "", "3", "1", "N/A", ""]

    # The team's files now come from the output directory, and a row still names its submission.
    (classroom.root / "class/ashbybrook_11_901_work.py").unlink()
    classroom.write({"out/adjustments.csv": "student,points\nashbybrook_11,-0.5\n"})
    expected = ["3.5", "3.5", "3", "1", "N/A", ""]
    for roster in ("groups.csv", "canvas.csv"):  # The second has no teams, and so keeps them.
        classroom.grade("--roster", roster)
        assert export_column(classroom, "canvas.csv", "HW (1)")[1:] == expected
    assert classroom.read_by_name("status", "team")["Low, Al"] == "missing "

    classroom.write({"class/ashbybrook_12_950_work.py": DOUBLE})
    classroom.grade()
    assert export_column(classroom, "canvas.csv", "HW (1)")[1:3] == ["2.5", "2.5"]
    classroom.run("feedback", "out", "--out", "feedback.zip")
    with zipfile.ZipFile(classroom.root / "feedback.zip") as archive:
        ids = sorted(name.split("_")[1:3] for name in archive.namelist())
    assert ids == [["11", "950"], ["12", "950"], ["13", "902"], ["14", "903"]]

    classroom.write({"out/adjustments.csv": "student,points,comment\nbb,-1,Absent\n"})
    assert "whole team (2)" in classroom.run("feedback", "out", "--out", "feedback.zip")


def test_anonymous_moodle_teams_are_matched_by_group(tmp_path_factory):
    files = {"Red_11_assignsubmission_file/a.py": FULL, "Blue_12_assignsubmission_file/a.py": SHOUT}
    classroom = Classroom(tmp_path_factory, files)
    rows = [[f"Participant {n}", "", team, ""] for n, team in enumerate(["Blue", "Red"] * 2, 11)]
    rows = [["Identifier", "Status", "Group", "Grade"], *rows, ["Participant 15", "", "Tan", ""]]
    classroom.write({"sheet.csv": build_csv(rows)})
    classroom.grade()
    assert export_column(classroom, "sheet.csv", "Grade") == ["1", "4", "1", "4", ""]
    classroom.grade("--roster", "sheet.csv")
    assert export_column(classroom, "sheet.csv", "Grade") == ["1", "4", "1", "4", "0"]
    assert len(classroom.read_rows()) == 5


def test_roster_teams_share_files_extensions_and_marks(tmp_path_factory):
    files = {"ann.py": FULL, "Blue.py": DOUBLE, "ed.py": FULL, "flo.py": SHOUT}
    classroom = Classroom(tmp_path_factory, files)
    roster = "username,team\nann,Red\nbob,Red\ncy,Blue\ndi,Blue\ned,Tan\nflo,Tan\ngus,\n"
    late = "[late]\ndue = 2026-10-05T23:59:00-04:00\n"
    classroom.write({"roster.csv": roster, "exercises/course.toml": late})
    classroom.write({"out/extensions.csv": "student,submitted\nann,2026-10-06 12:00\n"})
    classroom.write({"out/adjustments.csv": "student,points\nBlue,0.5\n"})
    classroom.grade("--roster", "roster.csv")
    assert classroom.read_columns("score", "status") == {
        **dict.fromkeys(["ann", "bob"], "3.6 graded"),
        **dict.fromkeys(["cy", "di"], "3.5 graded"),
        "ed": "4 review",
        "flo": "1 review",
        "gus": "0 missing",
    }

    classroom.write({"roster.csv": roster.replace("bob,Red", "bob,Blue")})
    classroom.write({"exercises/questions.toml": QUESTIONS})
    marks = "question,student,mark,changed,row_id\nwhy,cy,2,,\nmar-1,Blue,1,,\n"
    classroom.write({"out/marks.csv": marks})
    classroom.grade("--roster", "roster.csv")
    scores = classroom.read_columns("score", "status")
    assert [scores[key] for key in ("bob", "cy", "di")] == ["6.5 graded"] * 3


def test_individual_assignment_ignores_teams(tmp_path_factory):
    classroom = Classroom(tmp_path_factory, {"ann.py": DOUBLE})
    settings = '[assignments.quiz]\nexercises = ["doubling"]\nteams = false\n'
    classroom.write({"roster.csv": "id,team\nann,1\nbob,1\n", "exercises/course.toml": settings})
    classroom.grade("--roster", "roster.csv")
    assert classroom.read_columns("score", "status") == {"ann": "3 graded", "bob": "0 missing"}
