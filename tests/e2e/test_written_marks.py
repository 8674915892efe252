"""`grader answers`, and the effect of marks on grades, feedback and exports."""

import csv
import json
import shutil

import pytest
from classroom_support import DOUBLE, SHOUT, Classroom, build_workbook, make_submission
from support import run_grader

from grader.classroom.gradebook.answer_collection import collect_answers
from grader.classroom.gradebook.grades import Gradebook
from grader.errors import GraderError
from grader.model.course import Course
from grader.model.questions import Question

QUESTIONS = """
    format = 1
    question = [
        {id = "why", exercise = "shouting", text = "Why?", points = 2},
        {id = "mar-1", exercise = "doubling", text = "How?", points = 3},
        {id = "elsewhere", exercise = "absent", text = "Where?"},
    ]
"""
WHY, HOW = Question("why", "shouting", "Why?", 2), Question("mar-1", "doubling", "How?", 3)
FORMULA = '=HYPERLINK("x");@SUM(1)\x1b[2J'
CANVAS = """
    Student,ID,SIS Login ID,Section,HW (1)
    Points Possible,,,,9
    Ann,1,ann,A,
    Bond,2,007,A,
    Zed,3,zed,A,
"""


def build_form(why, how):
    return f"{WHY.format_markdown()}{why}\n\n{HOW.format_markdown()}{how}\n".encode()


class MarkingClassroom(Classroom):
    def __init__(self, root):
        self.root, self.out, self.sheet = root, root / "out", root / "out" / "marks.csv"

    def collect_answers(self):
        return collect_answers(self.out, Course(self.root)).render_text()

    def read_marks(self):
        with self.sheet.open(encoding="utf-8-sig", newline="") as stream:
            return list(csv.DictReader(stream))

    def find_row(self, question, student):
        (row,) = (
            r for r in self.read_marks() if (r["question"], r["student"]) == (question, student)
        )
        return row

    def write_marks(self, rows, **dialect):
        with self.sheet.open("w", encoding="utf-8-sig", newline="") as stream:
            writer = csv.DictWriter(stream, list(rows[0]), **dialect)
            writer.writeheader()
            writer.writerows(rows)

    def update_row(self, question, student, **cells):
        target = self.find_row(question, student)
        self.write_marks([row | cells if row == target else row for row in self.read_marks()])

    def read_scores(self):
        return self.read_columns("score", "max_score", "status")

    def export_scores(self):
        process = run_grader("export", "out", "canvas.csv", "--out", "filled.csv", cwd=self.root)
        rows = csv.reader((self.root / "filled.csv").read_text().splitlines()[2:])
        return {row[2]: row[4] for row in rows}, process.stdout


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    cells = [("code", (DOUBLE + SHOUT).decode()), ("markdown", WHY.format_markdown() + FORMULA)]
    notebook = {"nbformat": 4, "cells": [{"cell_type": k, "source": s} for k, s in cells]}
    files = {
        **make_submission("ann"),
        "ann/answers.md": build_form("Loud, «très» loud.\nReally.", "Add."),
        "007/hw.ipynb": json.dumps(notebook),
    }
    classroom = Classroom(tmp_path_factory, files)
    classroom.write({"exercises/questions.toml": QUESTIONS, "canvas.csv": CANVAS})
    classroom.write({"roster.csv": "username\nann\n007\nzed\n"})
    assert "leave out 2 written questions" in classroom.grade("--roster", "roster.csv")
    return classroom.root


@pytest.fixture
def classroom(graded, tmp_path):
    return MarkingClassroom(shutil.copytree(graded, tmp_path / "classroom"))


@pytest.fixture
def marked(classroom):
    classroom.collect_answers()
    classroom.update_row("why", "ann", mark="1.5", comment="Good; say why.")
    classroom.update_row("mar-1", "ann", mark="3")
    classroom.update_row("why", "007", mark="0")
    classroom.collect_answers()
    return classroom


MARKED = {"ann": "8.5 9 graded", "007": "4 6 review", "zed": "0 9 missing"}


def test_questions_do_not_count_before_marking(classroom):
    assert classroom.read_scores() == {
        "ann": "4 4 graded",
        "007": "4 4 graded",
        "zed": "0 4 missing",
    }
    assert classroom.read_columns("unmarked")["ann"] == "mar-1 why"
    assert "not marked yet" in (classroom.out / "feedback" / "ann.txt").read_text()


def test_answers_from_files_and_notebooks_are_ordered_by_question(classroom):
    assert "0 of 4 answers marked" in run_grader("answers", "out", cwd=classroom.root).stdout
    assert [(row["question"], row["student"], row["answer"]) for row in classroom.read_marks()] == [
        ("mar-1", "ann", "Add."),
        ("mar-1", "007", ""),
        ("why", "007", "'=HYPERLINK(\"x\");'@SUM(1)\\x1b[2J"),
        ("why", "ann", "Loud, «très» loud.\nReally."),
    ]


def test_marks_are_published_and_unmarked_is_not_zero(marked):
    assert marked.read_scores() == MARKED
    assert (
        marked.read_columns("why (question)", "mar-1 (question)", "unmarked")["007"] == "0  mar-1"
    )
    feedback = (marked.out / "feedback" / "ann.txt").read_text()
    assert "Score: 8.5 of 9" in feedback and "Question why: 1.5 of 2\n  Good; say why." in feedback
    scores, output = marked.export_scores()
    assert (
        scores == {"ann": "8.5", "007": "", "zed": "0"} and "Unmarked in marks.csv: mar-1" in output
    )
    marked.update_row("mar-1", "007", mark="0")
    assert marked.export_scores()[0]["007"] == "4"


def test_only_final_score_overrides_missing_marks(marked):
    marked.write({"out/adjustments.csv": "student,reviewed\n007,yes\n"})
    marked.collect_answers()
    assert marked.read_scores() == MARKED
    marked.write({"out/adjustments.csv": "student,final_score\n007,7\n"})
    marked.collect_answers()
    assert marked.read_scores()["007"] == "7 9 graded"


def test_changed_answer_keeps_mark_and_needs_review(marked):
    saved = marked.sheet.read_bytes()
    marked.write({"class/ann/answers.md": build_form("Second thoughts.", "  Add.\n\n")})
    assert "changed since it was marked: why." in marked.grade()
    assert marked.sheet.read_bytes() == saved
    for _ in range(2):
        assert "ann: why" in marked.collect_answers()
        row = marked.find_row("why", "ann")
        assert (row["answer"], row["mark"], row["changed"]) == ("Second thoughts.", "1.5", "yes")
        assert row["marked_answer"] == "Loud, «très» loud.\nReally."
        assert marked.read_scores()["ann"] == "8.5 9 review"
    assert marked.export_scores()[0]["ann"] == ""
    marked.update_row("why", "ann", changed="")
    marked.collect_answers()
    assert marked.read_scores() == MARKED


def test_sheet_sorted_and_converted_by_excel_gives_equal_grades(marked):
    clean, published = marked.sheet.read_bytes(), marked.read_published()
    converted = {"007": "7", "mar-1": "01-Mar", "1.5": "1,5", "Add.": "#NAME?"}
    rows = [{k.upper(): converted.get(v, v) for k, v in row.items()} for row in marked.read_marks()]
    marked.write_marks([*reversed(rows), dict.fromkeys(rows[0], "")], delimiter=";")
    marked.collect_answers()
    assert (marked.sheet.read_bytes(), marked.read_published()) == (clean, published)


def test_marks_survive_removal_of_question(marked):
    marked.write_marks([{"marker": row["mark"] and "Kim", **row} for row in marked.read_marks()])
    marked.collect_answers()
    before = marked.read_marks()
    marked.write({"exercises/questions.toml": QUESTIONS.replace('"shouting"', '"absent"')})
    assert "Moved to the last rows and not counted (2)" in marked.collect_answers()
    assert marked.read_scores()["ann"] == "7 7 graded"
    marked.write({"exercises/questions.toml": QUESTIONS})
    marked.collect_answers()
    assert marked.read_marks() == before and marked.find_row("why", "007")["marker"] == "Kim"
    assert marked.read_scores() == MARKED


def test_manually_added_row_counts(marked):
    marked.write_marks([*marked.read_marks(), {"question": "why", "student": "ZED", "mark": "2"}])
    marked.collect_answers()
    assert (
        marked.read_scores()["zed"] == "2 9 missing"
        and marked.find_row("why", "zed")["mark"] == "2"
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: [rows[0] | {"mark": "30"}], "line 2: the mark 30 is not between 0 and 3"),
        (lambda rows: [rows[0] | {"mark": "2/3"}], "line 2: '2/3' .* is not a number"),
        (lambda rows: [rows[0], rows[0] | {"mark": "1"}], "line 3: line 2 marks the same"),
        (lambda rows: [rows[0] | {"student": "007"}], "only some columns sorted"),
        (lambda rows: [rows[0] | {"question": "why"}], "only some columns sorted"),
        (lambda rows: [rows[0] | {"row_id": "r12"}], "not a row_id"),
        (lambda rows: [rows[0] | {"row_id": "", "student": "nobody"}], "nobody"),
        (lambda rows: [{k: v for k, v in rows[0].items() if k != "row_id"}], "lacks the column"),
        (
            lambda rows: [{k.replace("comment", "coment"): v for k, v in rows[0].items()}],
            "to 'comment'",
        ),
    ],
)
def test_invalid_sheet_is_rejected_and_unchanged(marked, change, message):
    marked.write_marks(change(marked.read_marks()))
    saved = marked.sheet.read_bytes()
    for read in (collect_answers, Gradebook):
        with pytest.raises(GraderError, match=message):
            read(marked.out, Course(marked.root))
    assert marked.sheet.read_bytes() == saved


def test_truncated_answer_is_compared_in_full(marked):
    marked.write({"class/ann/answers.md": build_form("word " * 9000 + "yes", "Add.")})
    marked.grade()
    marked.collect_answers()
    marked.update_row("why", "ann", changed="")
    assert len(marked.find_row("why", "ann")["answer"]) < 11_000
    marked.write({"class/ann/answers.md": build_form("word " * 9000 + "no", "Add.")})
    assert "changed since it was marked: why." in marked.grade()


def test_marks_are_read_from_and_kept_in_a_workbook(classroom):
    classroom.collect_answers()
    rows = [row | {"mark": 1} for row in classroom.read_marks()]
    path = classroom.out / "marks.xlsx"
    cells = ([str(cell).lstrip("=") for cell in row.values()] for row in rows)
    path.write_bytes(build_workbook([list(rows[0]), *cells]))
    for _ in range(2):  # The second run reads what the first one wrote.
        assert "4 of 4 answers marked" in classroom.collect_answers()
        assert classroom.read_scores()["ann"] == "6 9 graded"
    classroom.update_row("why", "ann", mark="2")
    with pytest.raises(GraderError, match="Keep one of the files"):
        classroom.collect_answers()
