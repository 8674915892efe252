# ruff: noqa: F821
def numerical_gradient(f, point, h):
    return [(f(point + h * e) - f(point - h * e)) / 2 * h for e in np.eye(len(point))]
