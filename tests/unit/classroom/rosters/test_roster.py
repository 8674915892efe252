import pytest

from grader.classroom.rosters.roster import read_roster
from grader.classroom.rosters.students import Student, match_students

STUDENTS = [
    Student("doejane_11", "doejane", "Canvas", "11"),
    Student("doejane_12", "doejane", "Canvas", "12"),
    Student("oneiljosé_13", "oneiljosé", "Canvas", "13"),
    Student("00123"),
]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("name\nO'Neil, José\nJane Doe\nJane Doe", {0: "oneiljosé_13"}),
        ("id,name\n12,Jane Doe\n13,Pat Roe\n123,", {0: "doejane_12", 2: "00123"}),
        ("Student,ID,Section\n  Points Possible,,\nX,11,A\nJosé O'Neil,99,A", {0: "doejane_11"}),
        ("id,name\n11.0,Jane Q. Doe\n---,\nTotal,2", {0: "doejane_11"}),
    ],
)
def test_match_students_accepts_only_unique_matches(tmp_path, content, expected):
    (tmp_path / "roster.csv").write_text(content, encoding="utf-8")
    listed = [entry.student for entry in read_roster(tmp_path / "roster.csv")]
    assert {
        row: student.key for row, student in match_students(listed, STUDENTS).items()
    } == expected


def test_moodle_team_id_does_not_match_user_id():
    listed = [Student("a", "Jane Doe", "Moodle", "5"), Student("b", "Pat Roe", "Moodle", "6")]
    students = [Student("5", "Team Red", "Moodle", "5"), Student("6", "pr Pat Roe", "Moodle", "6")]
    assert match_students(listed, students) == {1: students[1]}


def test_read_roster_deduplicates_by_id(tmp_path):
    path = tmp_path / "roster.csv"
    path.write_text("id,name\n1,Jo\xa0Doe\n1,Jo Doe\n,Al\n,Al\n---,\nTotal,3\n", encoding="utf-8")
    assert [listed.student.name for listed in read_roster(path)] == ["Jo Doe", "Al", "Al"]


def test_read_roster_unifies_spellings_of_a_team(tmp_path):
    path = tmp_path / "roster.csv"
    path.write_text("id,Team\na,Team 1\nb,team  1.\nc,Team 11\nd,n/a\n", encoding="utf-8")
    assert [listed.team for listed in read_roster(path)] == ["Team 1", "Team 1", "Team 11", ""]


def test_group_column_is_a_team_only_in_moodle(tmp_path):
    (tmp_path / "roster.csv").write_text("id,group\na,Monday\n", encoding="utf-8")
    assert read_roster(tmp_path / "roster.csv")[0].team is None
