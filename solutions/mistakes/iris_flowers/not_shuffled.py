"""The Iris file lists one species after the other. Which flowers would end up in your test set?"""


def shuffle_and_split(X, y, order):
    cut = int(0.8 * len(X))
    return X[:cut], y[:cut], X[cut:], y[cut:]
