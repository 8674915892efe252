"""Some books scale this loss so that its derivative is simpler. Does this exercise?"""


def mean_squared_error(prediction, target):
    return np.mean((prediction - target) ** 2) / 2
