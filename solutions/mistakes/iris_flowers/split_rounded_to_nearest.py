"""80% of 6 rows is 4.8. How many of them are for training?"""


def shuffle_and_split(X, y, order):
    train, test = np.split(order, [round(0.8 * len(X))])
    return X[train], y[train], X[test], y[test]
