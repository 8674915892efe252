"""If every sample appeared twice, should the loss change? Would yours?"""


def mean_squared_error(prediction, target):
    return np.sum((prediction - target) ** 2)
