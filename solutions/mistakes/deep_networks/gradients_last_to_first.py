"""You work from the last layer to the first. In which order does the caller expect the
gradients?
"""

_deep_backprop = deep_backprop


def deep_backprop(layers, X, target):
    return _deep_backprop(layers, X, target)[::-1]
