"""Compute your score for the input (0, 1). Is it really above 0?"""


def or_gate():
    return np.array([1.0, 1.0]), -1.0
