"""What should `accuracy` return when every row is right?"""


def accuracy(weights, bias, X, y):
    return 100 * np.mean(np.where(X @ weights + bias > 0, 1, -1) == y)
