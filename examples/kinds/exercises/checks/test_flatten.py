import pytest


@pytest.mark.points(2, partial=True)
@pytest.mark.parametrize("items", [[], ["ab", 2], [[1], 2], [1, [2, [3, [4]]], 5]], ids=str)
def test_values(student, reference, items):
    """The values keep their order."""
    assert student.flatten(items) == reference.flatten(items)


@pytest.mark.requires("recursion")
@pytest.mark.bans("while")
@pytest.mark.timeout(3)
def test_recursion(student):
    """A recursive function handles any depth."""
    assert student.flatten([[[[[[7]]]]]]) == [7]
