import pytest

from grader import assert_tests_detect, assert_tests_pass


def test_reference(student):
    """Your tests pass on a correct flatten."""
    assert_tests_pass(student, "flatten")


@pytest.mark.points(2, partial=True)
@pytest.mark.parametrize("mistake", ["two_levels_only", "strings_split"])
def test_mistakes(student, mistake):
    """Your tests fail on wrong versions of flatten."""
    assert_tests_detect(student, "flatten", mistake)
