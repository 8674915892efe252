"""Nested lists."""


def flatten(items: list) -> list:
    """Return the values in `items` and in the lists nested in it, in order. Use recursion.

    >>> flatten([1, [2, [3]], []])
    [1, 2, 3]
    """
    raise NotImplementedError  # Replace this line with your code.
