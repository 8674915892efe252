"""You have counted the right rows. Out of how many?"""


def accuracy(weights, bias, X, y):
    return np.sum(np.where(X @ weights + bias > 0, 1, -1) == y)
