"""Counting and sorting words."""

from collections.abc import Callable

# Make this the set of the three English articles, in lower case.
# BEGIN SOLUTION
ARTICLES = {"a", "an", "the"}
# END SOLUTION


# GIVEN
def split_words(text: str) -> list[str]:
    """Return the words of `text` in lower case. Commas and spaces separate them."""
    return text.lower().replace(",", " ").split()


def count_words(text: str) -> dict[str, int]:
    """Return how often each word of `split_words(text)` occurs, leaving out the `ARTICLES`.

    >>> count_words("Tea, the green tea")
    {'tea': 2, 'green': 1}
    """
    counts: dict[str, int] = {}
    for word in split_words(text):
        if word not in ARTICLES:
            counts[word] = counts.get(word, 0) + 1
    return counts


def print_bars(counts: dict[str, int]) -> None:
    """Print a line for each word, in the order given: the word, a space, and one # per count.

    >>> print_bars({"tea": 2, "green": 1})
    tea ##
    green #
    """
    for word, count in counts.items():
        print(word, "#" * count)


def sort_words(words: list[str], key: Callable[[str], int]) -> list[str]:
    """Return a new list of the words, from the lowest `key(word)` to the highest.

    Words with equal keys keep their order. Do not use `sorted` or `.sort`.

    >>> sort_words(["green", "tea", "jam"], len)
    ['tea', 'jam', 'green']
    """
    result: list[str] = []
    for word in words:
        # Find the `position` in `result` at which `word` belongs.
        # BEGIN SOLUTION
        position = sum(key(earlier) <= key(word) for earlier in result)
        # END SOLUTION
        result.insert(position, word)
    return result
