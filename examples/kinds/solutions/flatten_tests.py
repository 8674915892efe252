"""Write pytest tests for `flatten`. They must pass on a correct version and fail on wrong ones."""

# GIVEN
from flatten import flatten


def test_deep_nesting():
    assert flatten([1, [2, [3]]]) == [1, 2, 3]


def test_strings_stay_whole():
    assert flatten([["one"], "two"]) == ["one", "two"]
