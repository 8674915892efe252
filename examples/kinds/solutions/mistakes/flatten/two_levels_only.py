"""What if a nested list has another list in it?"""


def flatten(items):
    return [value for item in items for value in (item if isinstance(item, list) else [item])]
