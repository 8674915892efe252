import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader import assert_close

pytestmark = pytest.mark.pure

rows = st.tuples(
    st.sampled_from(["tea", "jam", "figs"]),
    st.integers(1, 5),
    st.sampled_from([2.0, 3.5, 4.25]),
    st.sampled_from(["", "A gift", "green, the gift"]),
)
tables = st.lists(rows, min_size=1, max_size=5).map(
    lambda drawn: pd.DataFrame(drawn, columns=["item", "amount", "price", "note"])
)


def test_load_orders(student, reference):
    """The table holds every order in the file, and no note is missing."""
    assert_close(student.load_orders(), reference.load_orders())


@pytest.mark.points(2)
@settings(max_examples=15)
@given(orders=tables)
def test_revenue_by_item(student, reference, orders):
    """Each item's revenue is added up over its orders."""
    assert_close(student.revenue_by_item(orders), reference.revenue_by_item(orders))


@settings(max_examples=15)
@given(orders=tables)
def test_note_words(student, reference, orders):
    """The words of all the notes are counted together."""
    assert_close(student.note_words(orders), reference.note_words(orders))
