import re
from datetime import datetime, time

import pytest
from support import REPOSITORY

from grader.classroom.gradebook.overrides import Adjustment, read_adjustments, read_extensions
from grader.classroom.rosters.students import Student, StudentIndex
from grader.errors import GraderError
from grader.model.assignments import merge_late_settings
from grader.model.course import Settings, read_toml
from grader.model.late_policy import assess_lateness

STUDENTS = [
    Student("doejane_11", "doejane", "Canvas", "11"),
    Student("doejane_12", "doejane", "Canvas", "12"),
    Student("oneiljosé_13", "oneiljosé", "Canvas", "13"),
    Student("00123"),
]


def read_overrides(reader, tmp_path, content):
    name = reader.__name__.removeprefix("read_") + ".csv"
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return reader(tmp_path, StudentIndex(STUDENTS))


@pytest.mark.parametrize(
    "content",
    [
        'student,points,comment\n00123,-1.5,"Late, sadly"\n',
        "\ufeffStudent ;POINTS;Comment;\r\n;;;\r\n123;-1,5;Late, sadly;\r\n;;;\r\n",
        'sep=,\rWeek 1\r\rcomment, room, points, student\r"Late, sadly", 4, "\u22121,5", 00123',
        "student\tpoints\tcomment\n00123\t-15e-1\tLate, sadly\n".encode("utf-16"),
    ],
)
def test_read_adjustments_accepts_csv_dialects(tmp_path, content):
    expected = Adjustment(points=-1.5, comments=["Late, sadly"])
    assert read_overrides(read_adjustments, tmp_path, content) == {"00123": expected}


@pytest.mark.parametrize(
    ("reader", "content", "cause"),
    [
        (read_adjustments, "student,points\n123,1,5", "line 2: more cells"),
        (read_adjustments, "student,points,comment\n123,1,5", "comment is a number"),
        (read_adjustments, "student,points,final_score\n123,1,5", "both points and"),
        (read_adjustments, 'student,points\n123,"1,000"', "decimals or thousands"),
        (read_adjustments, "student;points\n123;1.000", "decimals or thousands"),
        (read_adjustments, "student,points\n\n123,nan", "line 3: 'nan' under 'points'"),
        (read_adjustments, "student,points\n123,10%", "not a number"),
        (read_adjustments, "student,point,reviewed\n123,1,", "to 'points'"),
        (read_adjustments, "student,bonus\n123,1", "needs one of the columns"),
        (read_adjustments, "student,points,points\n123,1,2", "two columns"),
        (read_adjustments, 'student,points,comment\n123,1,"a\n11,2,b\n', "line 2: misplaced quote"),
        (read_adjustments, "student,points\nJane Doe,1", "'doejane_11' or 'doejane_12'"),
        (read_adjustments, "student,points\ndoejane_1l,1", "Did you mean"),
        (read_adjustments, "student,points\n,1", "student is empty"),
        (read_adjustments, b"PK\x03\x04", "not an .xlsx workbook"),
        (read_extensions, "student,due\n123,3/10/26 23:59", "day/month or month/day"),
        (read_adjustments, "", "no header row"),
        (read_extensions, "student,due\n123,3/10/2026 23:59", "day/month or month/day"),
        (read_extensions, "student,due\n123,46300.5", "not a date"),
        (read_extensions, "student,submitted\n123,2026-10-03", "no time of day"),
        (read_extensions, "student,extra_days\n123,1\n00123,2", "has a row already"),
        (read_extensions, "student,due,comment\n123,,ill", "give due"),
    ],
)
def test_invalid_or_ambiguous_sheet_is_rejected(tmp_path, reader, content, cause):
    with pytest.raises(GraderError, match=cause):
        read_overrides(reader, tmp_path, content)


def test_due_date_defaults_to_end_of_day(tmp_path):
    extensions = read_overrides(
        read_extensions, tmp_path, 'student,due\n"O\'Neil, Jose",2026-10-14'
    )
    assert extensions["oneiljosé_13"].due == datetime.combine(datetime(2026, 10, 14), time.max)


def test_documented_examples_are_consistent(tmp_path):
    manual = (REPOSITORY / "docs/grading.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```(?:toml|csv)\n(.*?)```", manual, re.DOTALL)
    for name, block in zip(
        ["course.toml", "extensions.csv", "adjustments.csv"], blocks, strict=True
    ):
        (tmp_path / name).write_text(block, encoding="utf-8")
    students = StudentIndex(
        [Student("jdoe"), Student("p", "Pat Roe"), Student("c", "", "Canvas", "4711")]
    )
    policy = merge_late_settings(read_toml(tmp_path / "course.toml", Settings).late)
    submitted = datetime(2026, 10, 9, 12)
    assert {
        key: assess_lateness(policy, submitted, None, extension).percent
        for key, extension in read_extensions(tmp_path, students).items()
    } == {"jdoe": 0, "p": 20, "c": 10}
    jane, pat, other = read_adjustments(tmp_path, students).values()
    assert (jane.points, pat.final_score, bool(other.review_ids)) == (1.5, 30, True)
