"""Stump the perceptron: design data that shows what a line can and cannot do.

Every data set that you design is a pair `(X, y)` that follows these rules:

- `X` has 4 to 40 rows of two whole numbers from -100 to 100, and no two rows are the same.
- `y` has one label per row, -1 or +1, and both labels occur.

Whole numbers let the checks decide exactly whether a line separates the labels, which means
that all of one label lie strictly on one side of it and all of the other on the other side.
No function may change its arguments or use scikit-learn.
Labels are one-dimensional: shaped (n,), not (n, 1).
"""

import numpy as np
from perceptron_update import accuracy, train_perceptron


def separable_data(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a data set `(X, y)` of `n` points that a perceptron can learn perfectly.

    That is so whenever a line separates the labels. Follow the rules for data sets at the top
    of this exercise. One answer for n = 4 is -1 at (0, 0) and (0, 5), +1 at (3, 1) and (4, 4).

    >>> X, y = separable_data(6)
    >>> np.shape(X), np.shape(y)
    ((6, 2), (6,))
    """
    # Two rows of points, one above the horizontal axis and one below it.
    y = np.resize([-1.0, 1.0], n)
    return np.column_stack([np.arange(n), y]), y


def inseparable_data(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a data set `(X, y)` of `n` points that no perceptron can learn perfectly.

    No line may separate the labels. Follow the rules for data sets at the top of this
    exercise: giving one point both labels does not count.

    >>> X, y = inseparable_data(6)
    >>> np.shape(X), np.shape(y)
    ((6, 2), (6,))
    """
    # Along a straight path a score changes its sign at most once. These labels keep changing.
    return np.column_stack([np.arange(n), np.zeros(n)]), np.resize([-1.0, 1.0], n)


def flip_labels(y: np.ndarray, draws: np.ndarray, noise: float) -> np.ndarray:
    """Return a noisy copy of the labels `y`, which are -1 and +1.

    `draws` has one random number from 0 to 1 per label. Label i changes its sign if
    draws[i] < noise, so `noise` is the chance of each flip.

    >>> result = flip_labels(np.array([1.0, 1.0, -1.0]), np.array([0.125, 0.25, 0.0]), 0.25)
    >>> np.allclose(result, [-1.0, 1.0, 1.0])
    True
    """
    return np.where(draws < noise, -y, y)


def disc_labels(X: np.ndarray, radius: float) -> np.ndarray:
    """Label each row of `X`: -1 in a disc around (0, 0), its rim included, and +1 outside.

    The point (a, b) is in the disc if a ** 2 + b ** 2 <= radius ** 2.

    >>> result = disc_labels(np.array([[0.0, 1.0], [3.0, 4.0], [4.0, 4.0]]), 5.0)
    >>> np.allclose(result, [-1.0, -1.0, 1.0])
    True
    """
    return np.where((X**2).sum(axis=1) <= radius**2, -1.0, 1.0)


def disc_feature(X: np.ndarray) -> np.ndarray:
    """Invent a feature that makes the disc separable, and return its value for each row of `X`.

    Whatever the radius, all the points in the disc must get strictly lower values than all
    the points outside it, or all strictly higher ones. Coordinates lie between -4 and 4.
    The first coordinate would not do: it is 0 both at (0, 0) and far outside, at (0, 4).

    >>> np.shape(disc_feature(np.array([[0.0, 1.0], [3.0, 4.0], [4.0, 4.0]])))
    (3,)
    """
    # The label depends on nothing but the distance from the centre.
    return (X**2).sum(axis=1)


def feature_gain(
    X: np.ndarray, y: np.ndarray, feature: np.ndarray, epochs: int
) -> tuple[float, float]:
    """Return a perceptron's accuracy `(without, with)` an extra feature.

    Train one perceptron on `X`, and another on `X` with `feature` as one more column. Each
    trains for `epochs` epochs with a learning rate of 1, and is measured on the rows that it
    was trained on. Use your own functions from `perceptron_update`.

    >>> X = np.array([[-2.0, 0.0], [0.0, 0.0], [2.0, 0.0], [0.0, 2.0]])
    >>> y, feature = np.array([1.0, -1.0, 1.0, 1.0]), np.array([4.0, 0.0, 4.0, 4.0])
    >>> result = feature_gain(X, y, feature, 10)
    >>> np.allclose(result, [0.5, 1.0])
    True
    """
    without, with_feature = (
        accuracy(*train_perceptron(data, y, 1.0, epochs), data, y)
        for data in (X, np.column_stack([X, feature]))
    )
    return without, with_feature


def knn_wins() -> tuple:
    """Return `(X_train, y_train, X_test, y_test)` on which 1-NN beats every perceptron.

    Both are data sets by the rules at the top of this exercise, and they share no point.

    - 1-NN is always right: each test point is strictly nearer to a training point of its own
      label than to any of the other label.
    - Every perceptron is wrong somewhere: no line separates the labels of the test points.

    >>> len(knn_wins())
    4
    """
    # Each test point sits right above a training point with the same label.
    X, y = inseparable_data(4)
    return X, y, X + np.array([0, 1]), y


def knn_loses() -> tuple:
    """Return `(X_train, y_train, X_test, y_test)` on which a trained perceptron beats 1-NN.

    Both are data sets by the rules at the top of this exercise, and they share no point.

    - A trained perceptron is always right: a line separates the training labels, and each
      test point lies on or inside a rubber band stretched around the training points of its
      own label. Any line that fits the training points then fits the test points.
    - 1-NN is wrong at least half of the time: at least half of the test points are strictly
      nearer to a training point of the other label than to any of their own.

    >>> len(knn_loses())
    4
    """
    # The height alone decides the label, but the distances are ruled by the other coordinate.
    # Each training point has a test point of the other label right beside it.
    X_train, y_train = separable_data(6)
    X_test, y_test = X_train[1:-1] * [10, -1], -y_train[1:-1]
    return X_train * [10, 1], y_train, X_test, y_test
