"""Comparisons with columns, 0-d results, tuples and a vectorised lookup."""

from functools import partial


def keep_two_classes(X, species, first, second):
    matches = species[:, None] == [first, second]
    rows, labels = np.nonzero(matches)
    return X[rows], labels


to_signed_labels = np.vectorize({0: -1, 1: 1}.get)


def shuffle_and_split(X, y, order):
    cut = np.floor(0.8 * len(y)).astype(int)
    return tuple(data[rows] for rows in (order[:cut], order[cut:]) for data in (X, y))


def holdout_accuracy(X, y, features, order, epochs):
    X_train, y_train, X_test, y_test = shuffle_and_split(X.T[features].T, y, order)
    line = train_perceptron(X_train, y_train, 1, epochs)
    return np.array(accuracy(*line, X_test, y_test))


def accuracy_range(X, y, features, orders, epochs):
    results = np.array([*map(partial(holdout_accuracy, X, y, features, epochs=epochs), orders)])
    return results.min(), results.max()


def best_threshold_accuracy(values, y):
    agreement = np.mean((values > values[:, None]) == (y > 0), axis=1)
    return 0.5 + np.abs(agreement - 0.5).max()


def separating_features(X, y):
    spans = np.ptp(X[y > 0], axis=0) + np.ptp(X[y < 0], axis=0)
    return tuple(j for j, column in enumerate(X.T) if spans[j] < np.ptp(column))
