# ruff: noqa: F821
def predict(weights, bias, x):
    return np.dot(weights, x) + bias > 0
