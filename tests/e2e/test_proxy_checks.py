"""Checks see the student's own objects, and never an answer that the judge has made up."""

import pytest
from support import build_course, get_check_statuses, grade_class

SOLUTION = """
import collections, datetime, fractions

class Point:
    def __init__(self, x):
        self.x = x
    def __repr__(self):
        return f"Point({self.x})"
    def __eq__(self, other):
        return self.x == other.x
    def __hash__(self):
        return hash(self.x)

class Vector(collections.namedtuple("Vector", "x y")):
    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

class Ratio(fractions.Fraction):
    def __add__(self, other):
        return Ratio(super().__add__(other))

def helper():
    return 1

def use_helper():
    return helper() + 1

def get_limits():
    return frozendict(span=datetime.timedelta(days=2))
"""
CHECKS = """
import datetime
from hypothesis import given, strategies as st

@given(x=st.integers())
def test_repr(student, reference, x):
    assert repr(student.Point(x)) == repr(reference.Point(x))

def test_hash(student):
    assert hash(student.Point(5)) == 5

def test_hasattr(student):
    assert hasattr(student, "helper") and not hasattr(student, "absent")

def test_assignment(student):
    student.helper = lambda: 10
    assert student.use_helper() == 11

def test_subclasses(student):
    total = student.Vector(1, 2) + student.Vector(3, 4)
    assert type(total) is student.Vector and total == (4, 6)
    assert type(student.Ratio(1, 2) + student.Ratio(1, 2)) is student.Ratio

def test_plain_data(student):
    assert student.get_limits() == {"span": datetime.timedelta(hours=48)}
"""
TEST_CASE = """
import unittest
import points

class PointTest(unittest.TestCase):
    def test_equal(self):
        self.assertEqual(points.Point(1), points.Point(1))
"""
EDITS = {
    "test_repr": ("Point({self.x})", "Point<{self.x}>"),
    "test_hash": ("hash(self.x)", "hash(-self.x)"),
    "test_hasattr": ("def helper():", "absent = 0\ndef helper():"),
    "test_assignment": ("helper() + 1", "2"),
    "test_subclasses": ("Ratio(super().__add__(other))", "super().__add__(other)"),
    "test_plain_data": ("days=2", "days=3"),
}


@pytest.mark.parametrize("extra", ["", TEST_CASE], ids=["fixtures", "with a TestCase"])
def test_each_edit_fails_only_its_own_check(tmp_path, extra):
    files = {"solutions/points.py": SOLUTION, "exercises/checks/test_points.py": CHECKS + extra}
    submissions = {name: {"points.py": SOLUTION.replace(*edit)} for name, edit in EDITS.items()}
    course = build_course(tmp_path / "course", files)
    results = grade_class(course, tmp_path, submissions, "--jobs", 1)
    assert results.keys() == EDITS.keys()
    for name, result in results.items():
        assert [
            check for check, status in get_check_statuses(result).items() if status != "passed"
        ] == [name]
        assert result["max_score"] == len(EDITS) + bool(extra)
