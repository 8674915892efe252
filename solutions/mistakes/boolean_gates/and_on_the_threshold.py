"""Compute your score for the input (1, 1). Is it really above 0?"""


def and_gate():
    return np.array([1.0, 1.0]), -2.0
