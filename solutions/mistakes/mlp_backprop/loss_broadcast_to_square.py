"""You are comparing every prediction with every target. What shape does a column minus a row
have?
"""


def mean_squared_error(prediction, target):
    return np.mean((prediction.reshape(-1, 1) - target) ** 2)
