# ruff: noqa: F821
def mean_squared_error(prediction, target):
    return np.sqrt(np.mean((prediction - target) ** 2))
