import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader import assert_output, run_program


@pytest.mark.points(3, partial=True)
@pytest.mark.parametrize(
    ("amount", "expected"),
    [(50, "1 x 50"), (90, "1 x 50\n2 x 20"), (18, "1 x 10\n1 x 5\n1 x 2\n1 x 1")],
    ids=["50", "90", "18"],
)
def test_examples(student, amount, expected):
    """Three amounts are paid with the fewest coins."""
    assert_output(run_program(student, f"{amount}\n"), expected, ignore_prompts=True)


@pytest.mark.requires("loop")
@settings(max_examples=15)
@given(amount=st.integers(0, 500))
def test_any_amount(student, reference, amount):
    """Any amount is paid with the fewest coins, in a loop."""
    stdin = f"{amount}\n"
    assert_output(run_program(student, stdin), run_program(reference, stdin), ignore_prompts=True)
