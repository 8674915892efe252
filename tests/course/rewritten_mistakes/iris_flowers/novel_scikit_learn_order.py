# ruff: noqa: F821
def shuffle_and_split(X, y, order):
    train, test = np.split(order, [len(order) * 4 // 5])
    return X[train], X[test], y[train], y[test]
