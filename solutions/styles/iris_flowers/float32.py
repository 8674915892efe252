"""Vectorised float32, with bools for labels and a running total for the threshold."""


def keep_two_classes(X, species, first, second):
    rows = np.isin(species, (first, second))
    return np.float32(X)[rows], species[rows] != first


def to_signed_labels(labels):
    return np.sign(np.float32(labels) - 0.5)


def shuffle_and_split(X, y, order):
    table = np.float32(np.c_[X, y]).take(order, axis=0)
    head, tail = np.vsplit(table, [len(table) - -(-len(table) // 5)])
    return head[:, :-1], head[:, -1], tail[:, :-1], tail[:, -1]


def holdout_accuracy(X, y, features, order, epochs):
    parts = shuffle_and_split(X.take(features, axis=1), y, order)
    return np.float32(accuracy(*train_perceptron(*parts[:2], 1, epochs), *parts[2:]))


def accuracy_range(X, y, features, orders, epochs):
    return np.sort([holdout_accuracy(X, y, features, order, epochs) for order in orders])[[0, -1]]


def best_threshold_accuracy(values, y):
    below = np.cumsum(np.bincount(np.unique(values, return_inverse=True)[1], weights=y))
    return np.float32(0.5 + np.abs(y.sum() - 2 * below).max() / (2 * len(y)))


def separating_features(X, y):
    sides = np.sign(X[y > 0][:, None] - X[y < 0]).reshape(-1, X.shape[1])
    return np.where(np.abs(sides.sum(axis=0)) == len(sides))[0]
