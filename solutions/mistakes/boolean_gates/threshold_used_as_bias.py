"""What is your score for the input (0, 0)? The bias is added to the sum: is that the same as a
threshold for the sum to pass?
"""


def and_gate():
    return np.array([1.0, 1.0]), 1.5
