# ruff: noqa: F821
def mean_squared_error(prediction, target):
    return np.square(prediction.reshape(-1, 1) - target).mean()
