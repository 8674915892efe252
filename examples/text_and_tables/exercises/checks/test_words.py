import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader import assert_close, observe

pytestmark = pytest.mark.pure

words = st.sampled_from(["tea", "Tea", "jam,", "banana", "fig", "The", "a", "an"])


def test_articles(student, reference):
    """ARTICLES holds the three articles."""
    assert student.ARTICLES == reference.ARTICLES


@pytest.mark.points(2)
@settings(max_examples=25)
@given(text=st.lists(words, max_size=8).map(" ".join))
def test_count_words(student, reference, text):
    """Each word but the articles is counted, whatever its case."""
    assert_close(student.count_words(text), reference.count_words(text))


@settings(max_examples=25)
@given(counts=st.dictionaries(words, st.integers(1, 5), max_size=3))
def test_print_bars(student, reference, counts):
    """Each word is printed with its bar, on a line of its own."""
    printed = observe(student.print_bars, counts).output
    assert printed == observe(reference.print_bars, counts).output


@pytest.mark.points(2)
@pytest.mark.bans("sorted", ".sort")
@pytest.mark.parametrize("key", [len, lambda word: word.count("a")], ids=["length", "letter_a"])
@settings(max_examples=25)
@given(items=st.lists(words, max_size=6))
def test_sort_words(student, key, items):
    """Words are ordered by their keys, and ties keep their order."""
    assert_close(student.sort_words(items, key), sorted(items, key=key))
