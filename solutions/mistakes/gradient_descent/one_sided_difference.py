"""Your estimate looks to one side of the point only. At which two points does the formula
evaluate f?
"""


def numerical_gradient(f, point, h):
    return [(f(point + nudge) - f(point)) / h for nudge in h * np.eye(len(point))]
