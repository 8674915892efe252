"""Your OR fires with no input active. What is left of the score then, and which sign must it
have?
"""


def or_gate():
    return np.array([1.0, 1.0]), 0.5
