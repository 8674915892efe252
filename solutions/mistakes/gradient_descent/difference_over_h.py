"""How far apart are the two points at which you evaluate f?"""


def numerical_gradient(f, point, h):
    return [(f(point + nudge) - f(point - nudge)) / h for nudge in h * np.eye(len(point))]
