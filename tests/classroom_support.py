"""Downloads and a tiny course for the tests of class grading."""

import csv
import io
import shutil
import zipfile
from functools import cache

import openpyxl
from support import run_grader, write_files

# Four points: `double` has a public check worth two and a hidden one, and `shout` has one.
COURSE = {
    "solutions/doubling.py": '''
        def double(x):
            """Twice x."""
            return 2 * x
        ''',
    "solutions/shouting.py": '''
        def shout(text):
            """The text in capitals."""
            return text.upper()
        ''',
    "exercises/checks/test_doubling.py": '''
        import pytest
        from hypothesis import given, settings, strategies as st

        @pytest.mark.points(2)
        @settings(max_examples=10)
        @given(x=st.integers(1, 999))
        def test_double(student, reference, x):
            """Doubles a number."""
            assert student.double(x) == reference.double(x)
        ''',
    "solutions/checks/test_doubling.py": '''
        def test_negative(student):
            """Doubles a negative number."""
            assert student.double(-424242) == -848484
        ''',
    "exercises/checks/test_shouting.py": '''
        def test_shout(student):
            """Shouts."""
            assert student.shout("hey") == "HEY"
        ''',
}
DOUBLE = b"def double(x):\n    return x + x\n"
DOUBLE_POSITIVE = b"def double(x):\n    return abs(2 * x)\n"
SHOUT = b"def shout(text):\n    return text.upper()\n"
WHISPER = b"def shout(text):\n    return text.lower()\n"


def make_submission(student, doubling=DOUBLE, shouting=SHOUT):
    return {f"{student}/doubling.py": doubling, f"{student}/shouting.py": shouting}


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def build_workbook(rows):
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        workbook.active.append(row)
    workbook.save(buffer)
    return buffer.getvalue()


def build_csv(rows):
    stream = io.StringIO()
    csv.writer(stream).writerows(rows)
    return stream.getvalue().encode()


@cache
def _build_course(base):
    root = write_files(base / "tiny-course", COURSE)
    run_grader("build", "--jobs", 1, cwd=root)
    # Grading once records the private cases for all copies.
    write_files(base / "tiny-class", make_submission("ann"))
    run_grader("grade", base / "tiny-class", "--out", base / "tiny-out", "--jobs", 1, cwd=root)
    return root


class Classroom:
    """A copy of the tiny course, with submissions in `class` and grades in `out`."""

    def __init__(self, tmp_path_factory, files):
        self.root = tmp_path_factory.mktemp("classroom")
        shutil.copytree(
            _build_course(tmp_path_factory.getbasetemp()), self.root, dirs_exist_ok=True
        )
        self.out = self.root / "out"
        write_files(self.root / "class", files)

    def write(self, files):
        write_files(self.root, files)

    def grade(self, *options, source="class", out="out", status=0):
        options = options if "--jobs" in options else (*options, "--jobs", 1)
        process = run_grader("grade", source, "--out", out, *options, cwd=self.root, status=status)
        return process.stdout + process.stderr

    def run(self, *arguments, status=0):
        process = run_grader(*arguments, cwd=self.root, status=status)
        return process.stdout + process.stderr

    def read_sheet(self, name):
        with (self.root / name).open(encoding="utf-8-sig", newline="") as stream:
            return list(csv.DictReader(stream))

    def read_rows(self):
        return {row["student"]: row for row in self.read_sheet(self.out / "grades.csv")}

    def read_by_name(self, *columns):
        """Return each student's cells in `columns`, joined by spaces, by the student's name."""
        rows = self.read_rows().values()
        return {r["name"] or r["student"]: " ".join(r[c] for c in columns) for r in rows}

    def read_columns(self, *names):
        """Return each student's cells in the columns `names`, joined by spaces."""
        return {key: " ".join(row[name] for name in names) for key, row in self.read_rows().items()}

    def read_published(self, out="out"):
        directory = self.root / out
        paths = [
            directory / "grades.csv",
            *directory.glob("results/*"),
            *directory.glob("feedback/*"),
        ]
        return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}
