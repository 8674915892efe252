"""Every attempt is kept, the latest counts, and a decision applies to one attempt's files."""

import json
import os
import zipfile

import pytest
from classroom_support import (
    DOUBLE,
    DOUBLE_POSITIVE,
    SHOUT,
    WHISPER,
    Classroom,
    build_csv,
    build_zip,
)

LATE = '[late]\ndue = 2026-10-05T23:59:00-04:00\ntimezone = "America/New_York"\n'
OLD, NEW = DOUBLE_POSITIVE + WHISPER, DOUBLE + SHOUT
MOODLE = "Jo Doe_11_assignsubmission_file/work.py"
ENTRY_NAMES = {
    "Canvas": ("doejo_11_900_work.py", "doejo_11_1001_work-1.py"),
    "Canvas, renamed": ("doejo_11_900_work.py", "roejo_11_1001_work.py"),
    "Blackboard": tuple(f"HW_jd_attempt_2026-10-0{day}-09-00-00_work.py" for day in (1, 2)),
    "Brightspace": tuple(f"11-5 - Jo Doe - Oct {day}, 2026 900 AM/work.py" for day in (1, 2)),
    "Moodle": (MOODLE, MOODLE),
}


def build_worksheet(time):
    header = ["Identifier", "Full name", "Status", "Grade", "Last modified (submission)"]
    return build_csv([header, ["Participant 11", "Jo Doe", "Submitted for grading", "", time]])


def read_attempts(classroom):
    """Return the contents of each attempt's files, with whether that attempt counts."""
    attempts = []
    for row in classroom.read_sheet("out/attempts.csv"):
        with zipfile.ZipFile(classroom.out / row["archive"]) as archive:
            attempts.append((b"".join(map(archive.read, archive.namelist())), bool(row["counts"])))
    return attempts


@pytest.mark.parametrize("lms", ENTRY_NAMES)
def test_latest_attempt_counts_when_an_older_download_follows(tmp_path_factory, lms):
    classroom = Classroom(tmp_path_factory, {})
    old_name, new_name = ENTRY_NAMES[lms]
    for stem, name, code, day in [("new", new_name, NEW, 2), ("old", old_name, OLD, 1)]:
        worksheet = build_worksheet(f"{day} October 2026, 9:00 AM")
        classroom.write({f"{stem}.zip": build_zip({name: code}), f"{stem}.csv": worksheet})
        classroom.grade(*["--roster", f"{stem}.csv"] * (lms == "Moodle"), source=f"{stem}.zip")
    assert list(classroom.read_columns("score", "status").values()) == ["4 graded"]
    assert read_attempts(classroom) == [(NEW, True), (OLD, False)]


def test_order_without_times(tmp_path_factory):
    classroom = Classroom(tmp_path_factory, {})
    for index, code in enumerate([WHISPER + DOUBLE, OLD, NEW]):
        classroom.write({f"{index}.zip": build_zip({MOODLE: code})})
        os.utime(classroom.root / f"{index}.zip", (1e9 + index, 1e9 + index))
    for source, expected in [(1, "2 graded"), (2, "4 graded"), (1, "4 graded"), (0, "4 review")]:
        classroom.grade(source=f"{source}.zip")
        assert classroom.read_columns("score", "status") == {"Jo Doe_11": expected}
    assert len(read_attempts(classroom)) == 3


def test_changed_moodle_files_need_a_new_worksheet(tmp_path_factory):
    classroom = Classroom(tmp_path_factory, {MOODLE: OLD})
    classroom.write({"exercises/course.toml": LATE})
    classroom.write({"first.csv": build_worksheet("Monday, 5 October 2026, 9:00 AM")})
    classroom.write({"second.csv": build_worksheet("Wednesday, 7 October 2026, 9:00 AM")})
    classroom.grade("--roster", "first.csv")
    classroom.write({f"class/{MOODLE}": NEW})
    for options, expected in [
        ([], "4 review"),
        (["--roster", "first.csv"], "4 review"),
        (["--roster", "second.csv"], "3.2 graded"),
        (["--roster", "first.csv"], "3.2 graded"),
    ]:
        classroom.grade(*options)
        assert classroom.read_columns("score", "status") == {"Jo Doe_11": expected}


def test_first_upload_after_the_worksheet_needs_review(tmp_path_factory):
    classroom = Classroom(tmp_path_factory, {MOODLE: NEW})
    classroom.write({"exercises/course.toml": LATE, "sheet.csv": build_worksheet("-")})
    classroom.grade("--roster", "sheet.csv")
    assert classroom.read_columns("score", "status") == {"Jo Doe_11": "4 review"}


def test_decisions_apply_to_the_files_that_they_were_made_on(tmp_path_factory):
    damaged = build_zip({"work.py": NEW})[:50]
    files = {"ann.zip": damaged, "bob.py": OLD, "cy.py": OLD, "di.zip": damaged}
    classroom = Classroom(tmp_path_factory, files)
    classroom.write({"exercises/course.toml": LATE})
    classroom.grade()
    # No command runs between the decisions and the new uploads.
    adjustments = "student,final_score,reviewed\nann,,yes\nbob,3,\ndi,,yes\n"
    classroom.write({"out/adjustments.csv": adjustments})
    classroom.write({"out/extensions.csv": "student,submitted\ncy,2026-10-05 12:00\n"})
    classroom.write({"class/ann.zip": damaged[:40], "class/bob.py": NEW, "class/cy.py": NEW})
    classroom.grade()
    assert classroom.read_columns("score", "status") == {
        "ann": "0 review",
        "bob": "3 review",
        "cy": "4 review",
        "di": "0 graded",
    }
    assert read_attempts(classroom)[:2] == [(damaged, False), (damaged[:40], True)]

    classroom.write({"out/adjustments.csv": adjustments + "ann,,yes\nbob,,yes\n"})
    classroom.write({"out/extensions.csv": "student,submitted\ncy,2026-10-06 12:00\n"})
    classroom.grade()
    assert classroom.read_columns("score", "status") == {
        "ann": "0 graded",
        "bob": "3 graded",
        "cy": "3.6 graded",
        "di": "0 graded",
    }


def test_accepted_unreadable_upload_of_format_1_stays_accepted(tmp_path_factory):
    classroom = Classroom(tmp_path_factory, {"ann.zip": b"damaged"})
    record = {"format": 1, "student": {"key": "ann"}, "remarks": {"problem": "Older wording."}}
    manifest = {"format": 1, "seats": [{"student": {"key": "ann"}, "stem": "ann"}]}
    classroom.write({"out/class.json": json.dumps(manifest), "out/files/ann.zip": build_zip({})})
    classroom.write({"out/records/ann.json": json.dumps(record)})
    classroom.write({"out/adjustments.csv": "student,reviewed\nann,yes\n"})
    for content, status in [(b"damaged", "graded"), (b"damaged", "graded"), (b"other", "review")]:
        classroom.write({"class/ann.zip": content})
        classroom.grade()
        assert classroom.read_columns("status") == {"ann": status}
    assert read_attempts(classroom) == [(b"damaged", False), (b"other", True)]


def test_directory_remembers_its_exercises_and_policy(tmp_path_factory):
    name = "HW_jd_attempt_2026-10-06-09-00-00_work.py"
    classroom = Classroom(tmp_path_factory, {name: DOUBLE})
    classroom.write({"exercises/course.toml": LATE, "sheet.csv": "Username,HW Points Grade\njd,\n"})
    classroom.grade("--only", "doubling")
    classroom.grade()
    assert classroom.read_columns("score", "max_score") == {"jd": "2.7 3"}
    classroom.write({"exercises/course.toml": LATE.replace("10-05", "10-19")})
    assert "Keeps the late policy" in classroom.run("export", "out", "sheet.csv", "--out", "a.csv")
    assert classroom.read_sheet("a.csv")[0]["HW Points Grade"] == "2.7"
    assert "jd: 2.7 -> 3 (changed deadline: late penalty 10% -> 0%)" in classroom.grade()


@pytest.mark.parametrize(
    ("first_options", "code", "options"),
    [
        ([], SHOUT, []),
        (["--only", "doubling"], SHOUT, ["--only", "shouting"]),
        (["--only", "doubling"], DOUBLE + SHOUT, ["--only", "shouting"]),
        (["--only", "doubling"], DOUBLE + SHOUT, []),
    ],
)
def test_later_homework_is_refused_without_assignments(
    tmp_path_factory, first_options, code, options
):
    classroom = Classroom(tmp_path_factory, {"ann.py": DOUBLE, "bob.py": DOUBLE})
    classroom.grade(*first_options)
    before = classroom.read_published()
    classroom.write({"later/ann.py": code, "later/bob.py": code})
    assert "another assignment" in classroom.grade(*options, source="later", status=2)
    assert classroom.read_published() == before
