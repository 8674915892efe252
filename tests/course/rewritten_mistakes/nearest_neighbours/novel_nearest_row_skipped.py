# ruff: noqa: F821
def k_nearest(X, x, k):
    return np.argsort(np.linalg.norm(X - x, axis=1), kind="stable")[1 : k + 1]
