import json
import zipfile

import pytest
from classroom_support import (
    DOUBLE,
    DOUBLE_POSITIVE,
    SHOUT,
    WHISPER,
    Classroom,
    build_zip,
    make_submission,
)
from filelock import FileLock

from grader.classroom.gradebook.grades import Gradebook
from grader.model.course import Course

LATE = "[late]\ndue = 2026-10-05T23:59:00-04:00\n"
SPECIAL_NAMES = ["O'Neil, José", "李雷", "a+b [x]", "=1+1", "Ann", "ann", "nul", "a:b?", "x" * 300]


@pytest.fixture(scope="module")
def mixed_class(tmp_path_factory):
    files = {
        **{
            path: content
            for name in SPECIAL_NAMES
            for path, content in make_submission(name).items()
        },
        **make_submission("hidden", doubling=DOUBLE_POSITIVE),
        "single.py": DOUBLE + SHOUT,
        "zipped.zip": build_zip({"in.zip": build_zip(make_submission("wrapper"))}),
        "escaping.zip": build_zip({"../doubling.py": DOUBLE}),
        "truncated.zip": build_zip(make_submission("a"))[:50],
        "essay.pdf": b"%PDF",
        "empty/": b"",
        **make_submission("twice"),
        "twice/doubling (1).py": DOUBLE_POSITIVE,
        "notes.csv": b"",
    }
    classroom = Classroom(tmp_path_factory, {})
    classroom.write({"class.zip": build_zip(files)})
    classroom.output = classroom.grade(source="class.zip")
    return classroom


def test_grades_have_one_escaped_row_per_student(mixed_class):
    assert mixed_class.read_columns("score", "max_score", "doubling", "shouting", "status") == {
        **{name.replace("=", "'="): "4 4 3 1 graded" for name in SPECIAL_NAMES},
        **dict.fromkeys(["single", "zipped"], "4 4 3 1 graded"),
        "hidden": "3 4 2 1 graded",
        "twice": "1 4 0 1 review",
        **dict.fromkeys(["escaping", "truncated", "essay", "empty"], "0 4 0 0 review"),
    }


def test_file_stems_are_unique_and_portable(mixed_class):
    for pattern in ("results/*", "feedback/*.txt", "feedback/*.html"):
        names = {path.name.casefold() for path in mixed_class.out.glob(pattern)}
        assert len(names) == len(mixed_class.read_rows())
        assert not any(set(name) & set(":?") or name.startswith("nul.") for name in names)
    result = json.loads((mixed_class.out / "results/O'Neil, José.json").read_bytes())
    assert (result["format"], result["score"], result["max_score"]) == (1, 4, 4)


@pytest.mark.parametrize(
    ("student", "cause"),
    [
        ("escaping", "leads out of its archive"),
        ("truncated", "truncated"),
        ("essay", "essay.pdf"),
        ("empty", "No files"),
        ("twice", "doubling (1).py"),
    ],
)
def test_review_reason_names_cause(mixed_class, student, cause):
    assert cause in mixed_class.read_rows()[student]["attention"]
    assert any(f"{student}: " in line and cause in line for line in mixed_class.output.splitlines())


def test_unassigned_file_is_reported(mixed_class):
    assert "belongs to no student (1):\n  notes.csv" in mixed_class.output


def test_published_files_omit_hidden_values(mixed_class):
    assert b"Doubles a negative number." in mixed_class.read_published()["feedback/hidden.txt"]
    assert not any(b"424242" in content for content in mixed_class.read_published().values())
    gradebook = Gradebook(mixed_class.out, Course(mixed_class.root))
    (grade,) = (grade for grade in gradebook if grade.student.key == "hidden")
    (failed,) = (check for check in grade.result.checks if check.status != "passed")
    assert "424242" in failed.private_failure.call
    assert gradebook.load_files(grade) == {"doubling.py": DOUBLE_POSITIVE, "shouting.py": SHOUT}


def test_concurrent_run_is_rejected(mixed_class):
    with FileLock(mixed_class.out / ".lock"):
        assert "Another grader" in mixed_class.grade(source="class.zip", status=2)


def test_rerun_grades_only_stale_results(tmp_path_factory):
    classroom = Classroom(
        tmp_path_factory, {**make_submission("ann"), **make_submission("bob", shouting=WHISPER)}
    )
    classroom.grade("--only", "doubling")
    assert classroom.read_columns("score", "max_score") == {"ann": "3 3", "bob": "3 3"}
    assert "2 graded" in classroom.grade("--only", "shouting")
    assert classroom.read_columns("score", "max_score") == {"ann": "4 4", "bob": "3 4"}
    before = classroom.read_published()
    assert "0 graded" in classroom.grade()
    assert classroom.read_published() == before

    classroom.write({"class/bob/shouting.py": SHOUT})
    output = classroom.grade()
    assert "1 graded" in output and "Changed scores (1):\n  bob: 3 -> 4" in output

    # Ann is not in the later download, but a changed check still regrades her stored files.
    hidden = classroom.root / "solutions/checks/test_doubling.py"
    hidden.write_text("import pytest\n@pytest.mark.points(5)\n" + hidden.read_text())
    classroom.write(
        {
            "later.zip": build_zip(
                {**make_submission("bob"), **make_submission("cy", DOUBLE_POSITIVE)}
            )
        }
    )
    classroom.grade("--student", "bob", source="later.zip")
    assert classroom.read_columns("score", "status") == {
        "ann": "4 review",
        "bob": "8 graded",
        "cy": " ungraded",
    }
    assert "2 graded" in classroom.grade(source="later.zip")
    assert classroom.read_columns("score") == {"ann": "8", "bob": "8", "cy": "3"}

    classroom.write({"exercises/course.toml": "[limits]\nseconds = 2\n"})
    (classroom.out / "records/cy.json").unlink()
    assert "2 graded" in classroom.grade()
    assert list(classroom.read_rows()) == ["ann", "bob"]
    assert not (classroom.out / "results/cy.json").exists()


def test_final_grades_are_recomputed_without_grading(tmp_path_factory):
    def make_attempt(number, name, time, code=DOUBLE + SHOUT):
        return {f"{number}-7 - {name} - {time}/work.py": code}

    classroom = Classroom(
        tmp_path_factory,
        {
            **make_attempt(1, "Jane Doe", "Oct 1, 2026 900 AM", DOUBLE),
            **make_attempt(1, "Jane Doe", "Oct 7, 2026 120 PM"),
            **make_attempt(2, "Pat Roe", "Oct 5, 2026 1158 PM"),
            "3-7 - Sam Poe - Oct 1, 2026 900 AM/doubling.py": DOUBLE,
            "3-7 - Sam Poe - Oct 1, 2026 901 AM/shouting.py": SHOUT,
        },
    )
    roster = "Username;Last name;First name\njd;Doe;Jane\npr;Roe;Pat\nsp;Poe;Sam\nal;Low;Al\n"
    classroom.write({"exercises/course.toml": LATE, "roster.csv": roster})
    assert "set `timezone`" in classroom.grade("--roster", "roster.csv")
    assert classroom.read_columns("score", "status") == {
        "Jane Doe_1": "4 review",
        "Pat Roe_2": "4 review",
        "Sam Poe_3": "1 review",
        "al": "0 missing",
    }
    assert "earlier attempt has doubling.py" in classroom.read_rows()["Sam Poe_3"]["attention"]

    adjustments = b"Student;Points;Final score;Reviewed;Comment\r\njd;0,5;;;Neat\r\nsp;;;yes;\r\n"
    toml = LATE + 'timezone = "America/New_York"\n'
    classroom.write({"exercises/course.toml": toml, "out/adjustments.csv": adjustments})
    assert "0 graded" in classroom.grade()
    assert classroom.read_columns("score", "raw_score", "penalty", "adjustment", "status") == {
        "Jane Doe_1": "3.7 4 0.8 0.5 graded",
        "Pat Roe_2": "4 4 0 0 graded",
        "Sam Poe_3": "1 1 0 0 graded",
        "al": "0 0 0 0 missing",
    }
    feedback = classroom.read_published()["feedback/Jane Doe_1.txt"].decode()
    assert all(part in feedback for part in ("3.7 of 4", "-0.8 for being 2 days late", "Neat"))

    classroom.write({"out/extensions.csv": "student,due\nJane Doe,2026-10-06\n"})
    assert "Jane Doe_1: 3.7 -> 4.1" in classroom.grade()
    assert (classroom.out / "adjustments.csv").read_bytes() == adjustments

    before = classroom.read_published()
    classroom.write({"out/extensions.csv": "student,due\nJane Deo,2026-10-06\n"})
    assert "extensions.csv, line 2: 'Jane Deo'" in classroom.grade(status=2)
    assert classroom.read_published() == before


def test_course_error_leaves_student_ungraded(tmp_path_factory):
    classroom = Classroom(tmp_path_factory, make_submission("ann"))
    check = '''
        import os
        import pytest

        @pytest.fixture
        def table():
            assert not os.path.exists(__file__ + ".broken"), "the table is gone"

        def test_negative(student, table):
            """Doubles a negative number."""
            assert student.double(-1) == -2
        '''
    classroom.write({"solutions/checks/test_doubling.py": check})
    classroom.grade()
    broken = classroom.root / "solutions/checks/test_doubling.py.broken"
    broken.touch()
    classroom.write({f"class/{name}": content for name, content in make_submission("bob").items()})
    assert "the table is gone" in classroom.grade(status=2)
    assert classroom.read_columns("score", "status") == {"ann": "4 graded", "bob": " ungraded"}
    assert sorted(classroom.read_published()) == [
        "feedback/ann.html",
        "feedback/ann.txt",
        "grades.csv",
        "results/ann.json",
    ]
    broken.unlink()
    classroom.grade()
    assert classroom.read_columns("score") == {"ann": "4", "bob": "4"}


def test_output_directory_is_not_read_as_submission(tmp_path_factory):
    classroom = Classroom(tmp_path_factory, make_submission("ann"))
    assert "overlaps" in classroom.grade(out="class/ann", status=2)
    classroom.grade(out="class/grades")
    assert "1 student, 0 graded" in classroom.grade(out="class/grades")
    with zipfile.ZipFile(classroom.root / "class/grades/files/ann.zip") as archive:
        assert archive.read("doubling.py") == DOUBLE


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("class.json", '{"format": 99}', "Upgrade grader"),
        ("grades.csv", "mine", "was not written by"),
    ],
)
def test_grade_preserves_unrecognized_files(tmp_path_factory, name, content, cause):
    classroom = Classroom(tmp_path_factory, make_submission("ann"))
    classroom.write({f"out/{name}": content})
    assert cause in classroom.grade(status=2)
    assert (classroom.out / name).read_text() == content


@pytest.mark.parametrize("out", ["exercises", "exercises/data/a", "class/../exercises/a", "link/a"])
def test_grade_rejects_output_inside_exercises(tmp_path_factory, out):
    classroom = Classroom(tmp_path_factory, make_submission("ann"))
    (classroom.root / "link").symlink_to(classroom.root / "exercises")
    original = set(classroom.root.glob("exercises/**/*"))
    assert "distributed to students" in classroom.grade(out=out, status=2)
    assert set(classroom.root.glob("exercises/**/*")) == original


def test_summary_lists_timeouts_until_limit_is_raised(tmp_path_factory):
    slow = b"""import time
def shout(text):
    deadline = time.process_time() + 1
    while time.process_time() < deadline:
        pass
    return text.upper()
"""
    classroom = Classroom(
        tmp_path_factory, {**make_submission("ann"), **make_submission("bob", shouting=slow)}
    )
    classroom.write({"exercises/course.toml": "[limits]\nseconds = 0.25\n"})
    expected = "limits.seconds in course.toml from 0.25 (1):\n  bob: test_shout\n"
    assert expected in classroom.grade()
    assert expected in classroom.grade()  # Also when the result is cached.
    classroom.write({"exercises/course.toml": "[limits]\nseconds = 5\n"})
    assert "limits.seconds" not in classroom.grade()
    assert classroom.read_columns("score") == {"ann": "4", "bob": "4"}
