# ruff: noqa: F821
def mean_squared_error(prediction, target):
    return np.linalg.norm(target - prediction) ** 2 / (2 * len(target))
