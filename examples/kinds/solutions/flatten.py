"""Nested lists."""


def flatten(items: list) -> list:
    """Return the values in `items` and in the lists nested in it, in order. Use recursion.

    >>> flatten([1, [2, [3]], []])
    [1, 2, 3]
    """
    values = []
    for item in items:
        values += flatten(item) if isinstance(item, list) else [item]
    return values
