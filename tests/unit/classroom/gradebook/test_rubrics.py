"""Marking guides, and the marks that rubrics give."""

import pytest
from support import write_files

from grader.classroom.gradebook.rubrics import build_rubric
from grader.classroom.storage.journal import Assessment, Journal
from grader.errors import GraderError
from grader.model.course import Course
from grader.model.questions import MarkingGuide, Question, RubricItem, read_guides

QUESTION = '[[question]]\nid = "why"\nexercise = "doubling"\ntext = "Why?"\n'
ITEM = '{points = 1, text = "Right"}'


@pytest.mark.parametrize(
    ("points", "deduct", "assessment", "expected"),
    [
        ((1, 2), None, Assessment(), None),
        ((1, 2), None, Assessment(comment="Only a comment"), None),
        ((1, 2), None, Assessment(("deleted",)), None),
        ((0, 2), None, Assessment(("0",)), 0),
        ((0.1, 0.2), None, Assessment(("0", "1")), 0.3),
        ((2, 2), None, Assessment(("0", "1")), 3),
        ((1, -2), None, Assessment(("0", "1")), 0),
        ((0, -1), None, Assessment(("0",)), 3),
        ((0, -1), None, Assessment(("1",), adjustment=0.5), 2.5),
        ((1, -2), True, Assessment(("1",)), 1),
        ((0, -1), None, Assessment(fixed_mark=0), 0),
    ],
)
def test_compute_mark(tmp_path, points, deduct, assessment, expected):
    items = tuple(RubricItem(value, "Text", str(index)) for index, value in enumerate(points))
    guide = MarkingGuide("why", rubric=items, deduct=deduct)
    rubric = build_rubric(Question("why", "doubling", "Why?", 3), guide, Journal(tmp_path))
    assert rubric.compute_mark(assessment) == expected


@pytest.mark.parametrize(
    ("public", "private", "message"),
    [
        (f"rubric = [{ITEM}]", "", "solutions/questions.toml"),
        ('answer = "Because."', "", "solutions/questions.toml"),
        ('ends_before = "Next"', "", "starts_after"),
        ("", '{id = "how"}', "'how'"),
        ("", '{id = "why"}, {id = "why"}', "two questions"),
        ("", f'{{id = "why", rubric = [{ITEM}, {ITEM}]}}', "two rubric items"),
        ("", '{id = "why", rubric = [{points = nan, text = "x"}]}', "points"),
        ("", '{id = "why", rubric = [{point = 1, text = "x"}]}', "points"),
    ],
)
def test_invalid_or_public_guide_is_refused(tmp_path, public, private, message):
    files = {
        "exercises/questions.toml": QUESTION + public,
        "solutions/questions.toml": f"question = [{private}]",
    }
    with pytest.raises(GraderError, match=message):
        read_guides(Course(write_files(tmp_path, files)))
