"""Compute your score for the input (1, 0). Should one active input be enough to exceed the bias?"""


def and_gate():
    return np.array([1.0, 1.0]), -0.5
