# ruff: noqa: F821
def predict(weights, bias, x):
    return np.where(x @ weights + bias < 0, -1, 1)
