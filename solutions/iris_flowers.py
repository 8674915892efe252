"""Iris: preparing real data, and measuring a perceptron on flowers that it has not seen.

`X` has one row per flower and one column per feature. This exercise uses your own perceptron,
so finish `perceptron_update` first. No function may change its arguments or use scikit-learn.
Labels are one-dimensional: shaped (n,), not (n, 1).
"""

import numpy as np
from perceptron_update import accuracy, train_perceptron


def keep_two_classes(
    X: np.ndarray, species: np.ndarray, first: int, second: int
) -> tuple[np.ndarray, np.ndarray]:
    """Keep the rows of two species, in their old order, and return `(X, labels)`.

    A kept row is labelled 0 if its species is `first`, and 1 if it is `second`.
    The rows may come in any order of species.

    >>> X = np.array([[10.0], [20.0], [30.0], [40.0]])
    >>> kept, labels = keep_two_classes(X, np.array([1.0, 0.0, 2.0, 1.0]), 2, 1)
    >>> np.allclose(kept, [[10.0], [30.0], [40.0]]), np.allclose(labels, [1, 0, 1])
    (True, True)
    """
    keep = (species == first) | (species == second)
    return X[keep], np.where(species[keep] == second, 1.0, 0.0)


def to_signed_labels(labels: np.ndarray) -> np.ndarray:
    """Return a new array with -1 for every 0 in `labels`, and +1 for every 1.

    >>> np.allclose(to_signed_labels(np.array([0.0, 1.0, 1.0])), [-1.0, 1.0, 1.0])
    True
    """
    return 2 * labels - 1


def shuffle_and_split(X: np.ndarray, y: np.ndarray, order: np.ndarray) -> tuple:
    """Shuffle the rows, split them 80/20, and return `(X_train, y_train, X_test, y_test)`.

    `order` is the shuffle, such as `np.random.default_rng().permutation(n)` gives: row i of
    the shuffled data is row order[i] of the old data, and keeps its label. The first 80% of
    the shuffled rows, rounded down, are for training. The rest are for testing.

    >>> X, y = np.array([[10.0], [20.0], [30.0]]), np.array([-1.0, -1.0, 1.0])
    >>> [np.array(part, float).tolist() for part in shuffle_and_split(X, y, np.array([2, 0, 1]))]
    [[[30.0], [10.0]], [1.0, -1.0], [[20.0]], [-1.0]]
    """
    train, test = np.split(order, [len(order) * 4 // 5])
    return X[train], y[train], X[test], y[test]


def holdout_accuracy(
    X: np.ndarray, y: np.ndarray, features: list[int], order: np.ndarray, epochs: int
) -> float:
    """Return a perceptron's accuracy, from 0 to 1, on rows that it was not trained on.

    Use only the columns of `X` that `features` lists: [2] is one feature, [0, 1, 2, 3] four.
    Split with `shuffle_and_split`. Train on the training rows for `epochs` epochs with a
    learning rate of 1, and measure `accuracy` on the test rows. Labels are -1 and +1.

    >>> X = np.array([[5.0, -2.0], [5.0, 1.0], [5.0, -1.0], [5.0, 3.0], [5.0, 2.0]])
    >>> result = holdout_accuracy(X, np.array([-1.0, 1.0, -1.0, 1.0, 1.0]), [1], np.arange(5), 2)
    >>> round(float(result), 4)
    1.0
    """
    X_train, y_train, X_test, y_test = shuffle_and_split(X[:, features], y, order)
    weights, bias = train_perceptron(X_train, y_train, 1.0, epochs)
    return accuracy(weights, bias, X_test, y_test)


def accuracy_range(
    X: np.ndarray, y: np.ndarray, features: list[int], orders: list[np.ndarray], epochs: int
) -> tuple[float, float]:
    """Return `(lowest, highest)` of `holdout_accuracy` over the shuffles in `orders`.

    >>> X, y = np.array([[-2.0], [-1.0], [1.0], [2.0], [3.0]]), np.array([-1.0, -1, 1, 1, -1])
    >>> orders = [np.array([0, 1, 2, 3, 4]), np.array([4, 3, 2, 1, 0])]
    >>> result = accuracy_range(X, y, [0], orders, 1)
    >>> np.allclose(result, [0.0, 1.0])
    True
    """
    results = [holdout_accuracy(X, y, features, order, epochs) for order in orders]
    return min(results), max(results)


def best_threshold_accuracy(values: np.ndarray, y: np.ndarray) -> float:
    """Return the best accuracy, from 0 to 1, that any threshold on one feature can reach.

    A threshold gives one label to all the values above it and the other label to the rest.
    Either label may be the upper one. Equal values always land on the same side, and one side
    may be empty. Labels are -1 and +1.

    >>> values, y = np.array([1.0, 2.0, 2.0, 3.0]), np.array([1.0, 1.0, -1.0, -1.0])
    >>> round(float(best_threshold_accuracy(values, y)), 4)
    0.75
    """
    # A threshold between two values acts like one at the lower value, so these are all of them.
    right = [np.mean(np.where(values > threshold, 1, -1) == y) for threshold in set(values)]
    # Swapping the two labels turns every wrong answer into a right one.
    return float(max(max(right), 1 - min(right)))


def separating_features(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the numbers of the columns that separate the two labels alone, lowest first.

    A column separates them if all its values for one label are strictly below all its values
    for the other. Columns are numbered from 0, and there may be no such column.

    >>> X = np.array([[1.0, 5.0, 9.0], [2.0, 6.0, 4.0], [3.0, 6.0, 7.0]])
    >>> np.allclose(separating_features(X, np.array([-1.0, 1.0, -1.0])), [2])
    True
    """
    negative, positive = X[y == -1], X[y == 1]
    rising = negative.max(axis=0) < positive.min(axis=0)
    falling = positive.max(axis=0) < negative.min(axis=0)
    return np.flatnonzero(rising | falling)
