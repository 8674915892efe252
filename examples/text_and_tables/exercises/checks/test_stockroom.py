import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader import assert_close

deliveries = st.lists(st.tuples(st.sampled_from(["tea", "jam"]), st.integers(1, 5)), max_size=4)


def filled(module, delivered):
    room = module.Stockroom()
    for item, amount in delivered:
        room.add(item, amount)
    return room


def contents(room):
    return {"tea": room.count("tea"), "jam": room.count("jam"), "total": len(room)}


@settings(max_examples=15)
@given(delivered=deliveries)
def test_add(student, reference, delivered):
    """Deliveries add up, item by item and in total."""
    assert_close(contents(filled(student, delivered)), contents(filled(reference, delivered)))


@pytest.mark.parametrize("amount", [1, 3])
def test_take(student, amount):
    """Taking lowers the count, down to 0."""
    room = filled(student, [("tea", 3)])
    room.take("tea", amount)
    assert room.count("tea") == 3 - amount


@pytest.mark.parametrize("item", ["tea", "jam"])
def test_out_of_stock(student, item):
    """Asking for too many raises OutOfStock, and takes nothing."""
    room = filled(student, [("tea", 3)])
    with pytest.raises(student.OutOfStock):
        room.take(item, 4)
    assert_close(contents(room), {"tea": 3, "jam": 0, "total": 3})
