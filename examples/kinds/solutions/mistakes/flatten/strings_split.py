"""A string can be iterated over. Is it a nested list?"""


def flatten(items):
    values = []
    for item in items:
        is_nested = isinstance(item, list | str) and item != items
        values += flatten(item) if is_nested else [item]
    return values
