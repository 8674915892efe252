"""After your shuffle, does each flower still have its own label?"""


def shuffle_and_split(X, y, order):
    X, cut = X[order], int(0.8 * len(X))
    return X[:cut], y[:cut], X[cut:], y[cut:]
