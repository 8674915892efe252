"""Loading written questions, and finding their answers in submissions."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import REPOSITORY, write_files

from grader.authoring.notebooks import build_notebook_files
from grader.errors import GraderError
from grader.model.course import Course
from grader.model.questions import Question, build_answer_files, load_questions, read_questions
from grader.submission.answers import find_answers, refresh_form

WHY = Question(
    "why-twice", "doubling", "Why is adding a number to itself doubling it?\nSay more.", 2
)
HOW = Question("how", "doubling", "How?")
FORM = f"# Written answers\n\n{WHY.format_markdown()}Because.\n\n{HOW.format_markdown()}Like so.\n"
EXPECTED = {"why-twice": "Because.", "how": "Like so."}


def extract_answers(text, name="answers.md"):
    content = text if isinstance(text, bytes) else text.encode()
    return find_answers({name: content}, [WHY, HOW]).texts


def build_notebook(*cells):
    """Return a notebook in which the `cells` that start with `def` are code cells."""
    kinds = ["code" if cell.startswith("def") else "markdown" for cell in cells]
    cells = [{"cell_type": kind, "source": cell} for kind, cell in zip(kinds, cells, strict=True)]
    return json.dumps({"nbformat": 4, "cells": cells})


@pytest.mark.parametrize(
    "text",
    [
        FORM,
        FORM.replace("\n", "\r\n").encode("utf-8-sig"),
        FORM.replace("\n\nBecause.", " Because."),
        FORM.replace("**Your answer:**", ""),
        FORM.replace("**Your answer:**", "**Your answer**:"),
        FORM.replace("**Your answer:**\n\nBecause.", "Because.\n\n**Your answer:**"),
        FORM.replace("adding a number", "an earlier wording"),
        FORM.replace("#", "\\#").replace("*", "\\*").replace("`", "\\`"),
        "## question WHY_TWICE\nBecause.\n# Question how: Like so.",
        "**Question why-twice**\nBecause.\nQuestion how (1 point)\nLike so.",
        FORM + "### Question `withdrawn` (3 points)\n\nNot part of any other answer.",
    ],
)
def test_find_answers_accepts_edited_forms(text):
    assert extract_answers(text) == extract_answers(text, "hw/Answers (1).TXT") == EXPECTED


def test_answer_inside_block_quote_is_kept():
    assert extract_answers(WHY.format_markdown().replace("more.", "more.\n> Mine.")) == {
        "why-twice": "> Mine."
    }


def test_released_notebook_has_all_questions_and_no_answers():
    course = Course(REPOSITORY)
    questions, (blank,) = load_questions(course), build_notebook_files(course).values()
    assert find_answers({"hw.ipynb": blank}, questions).texts == {}
    filled = blank.replace(b"**Your answer:**", b"**Your answer:** Mine.")
    assert find_answers({"hw.ipynb": filled}, questions).texts == {q.id: "Mine." for q in questions}


def test_blank_form_has_no_answers():
    assert extract_answers(WHY.format_markdown() + HOW.format_markdown()) == {}


@given(st.lists(st.sampled_from(["x", "é", "# a", "## b", "> c", "Question 3 asks", "=1", "\n"])))
def test_answer_round_trips(pieces):
    answer = "".join(pieces) + " end"
    texts = extract_answers(
        WHY.format_markdown() + answer + "\n" + HOW.format_markdown() + "Like so."
    )
    assert texts["why-twice"].split() == answer.split() and texts["how"] == "Like so."


def test_notebook_answer_ends_at_next_question_or_topic():
    text = build_notebook(
        "# Lesson one",
        WHY.format_markdown() + "Because.",
        "def experiment(): pass",
        "And so.",
        HOW.format_markdown(),
        "## My answer\nLike so.",
        "# Lesson two",
        "More of the lesson.",
    )
    expected = {"why-twice": "Because.\n\nAnd so.", "how": "## My answer\nLike so."}
    assert extract_answers(text, "hw.ipynb") == extract_answers(text, "hw.ipynb.txt") == expected


def test_distinct_answers_are_joined_and_duplicates_dropped():
    files = {
        "answers.md": FORM.encode(),
        "blank.ipynb": build_notebook(WHY.format_markdown()).encode(),
        "hw.ipynb": build_notebook(
            WHY.format_markdown() + "Because.", HOW.format_markdown() + "Otherwise."
        ).encode(),
        "My answers.docx": b"PK",
        "damaged.ipynb": b"{",
    }
    answers = find_answers(files, [WHY, HOW])
    versions = "[In answers.md]\nLike so.\n\n[In hw.ipynb]\nOtherwise."
    assert answers.texts == {"why-twice": "Because.", "how": versions}
    assert answers.unread == ["My answers.docx"]


def write_course(directory, questions):
    files = {"exercises/checks/test_doubling.py": "", "exercises/questions.toml": questions}
    return Course(write_files(directory, files))


def format_question(identifier="a", exercise="doubling", rest='text = "Why?"'):
    return f'[[question]]\nid = "{identifier}"\nexercise = "{exercise}"\n{rest}\n'


@pytest.mark.parametrize(
    ("questions", "message"),
    [
        (format_question() + format_question(), "two questions"),
        (format_question("a-b") + format_question("ab"), "two questions"),
        (format_question("Has Spaces"), "id"),
        (format_question(rest='text = "Why?"\npoint = 2'), "point"),
        (format_question(rest='text = "Why?"\npoints = -1'), "points"),
        (format_question(rest=""), "text"),
        ("format = 2", "Upgrade"),
    ],
)
def test_invalid_questions_file_is_rejected(tmp_path, questions, message):
    with pytest.raises(GraderError, match=f"questions.toml.*{message}"):
        load_questions(write_course(tmp_path, questions))


def test_refresh_form_updates_only_blank_form(tmp_path):
    path = tmp_path / "exercises" / "answers.md"
    refresh_form(
        write_course(tmp_path, format_question("old") + format_question("other", exercise="absent"))
    )
    assert "`old`" in path.read_text() and "other" not in path.read_text()
    refresh_form(write_course(tmp_path, format_question("new")))
    assert "`new`" in path.read_text() and "old" not in path.read_text()
    path.write_text(path.read_text() + "> Mine.\n")
    refresh_form(write_course(tmp_path, format_question("newer")))
    assert "> Mine." in path.read_text()


def test_builtin_form_is_current():
    course = Course(REPOSITORY)
    assert load_questions(course) == read_questions(course) != []
    for name, form in build_answer_files(course).items():
        assert (REPOSITORY / name).read_text(encoding="utf-8") == form.decode()
