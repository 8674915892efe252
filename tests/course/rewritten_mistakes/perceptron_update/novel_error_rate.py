# ruff: noqa: F821
def accuracy(weights, bias, X, y):
    return np.mean(np.where(X @ weights + bias > 0, 1, -1) != y)
