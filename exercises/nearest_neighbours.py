"""k nearest neighbours: a classifier that remembers its training data instead of a line.

Arrays hold floats, with one sample per row. The last function uses your own perceptron.
No function may change its arguments or use scikit-learn.
"""

import numpy as np
from perceptron_update import accuracy, train_perceptron


def euclidean_distance(a: np.ndarray, b: np.ndarray) -> float:
    """Return the straight-line distance between two points with any number of features.

        distance = sqrt(sum over j of (a[j] - b[j]) ** 2)

    >>> round(float(euclidean_distance(np.array([1.0, 2.0]), np.array([4.0, -2.0]))), 4)
    5.0
    """
    raise NotImplementedError  # Replace this line with your code.


def k_nearest(X: np.ndarray, x: np.ndarray, k: int) -> np.ndarray:
    """Return the row numbers of the `k` rows of `X` nearest to `x`, nearest first.

    Of two rows at the same distance, the one with the lower number comes first. Python's
    `sorted` keeps ties in order; numpy's sorts promise it only with kind="stable".

    >>> result = k_nearest(np.array([[9.0], [3.0], [1.0], [2.5]]), np.array([2.0]), 3)
    >>> np.allclose(result, [3, 1, 2])
    True
    """
    raise NotImplementedError  # Replace this line with your code.


def majority_vote(labels: np.ndarray) -> float:
    """Return the label that occurs most often. If several share the lead, return the smallest.

    Labels can be any whole numbers, negative ones included, though the array holds floats.

    >>> int(majority_vote(np.array([2.0, -1.0, 0.0, 2.0, 0.0])))
    0
    """
    raise NotImplementedError  # Replace this line with your code.


def knn_predict(X: np.ndarray, y: np.ndarray, x: np.ndarray, k: int) -> float:
    """Return the `majority_vote` among the labels of the `k_nearest` rows to `x`.

    >>> X, y = np.array([[0.0], [2.0], [3.0], [9.0]]), np.array([1.0, -1.0, -1.0, 1.0])
    >>> int(knn_predict(X, y, np.array([0.5]), 1)), int(knn_predict(X, y, np.array([0.5]), 3))
    (1, -1)
    """
    raise NotImplementedError  # Replace this line with your code.


def knn_accuracy(
    X_train: np.ndarray, y_train: np.ndarray, X_test: np.ndarray, y_test: np.ndarray, k: int
) -> float:
    """Return the fraction of test rows, from 0 to 1, for which `knn_predict` gives the label.

    Neighbours come from the training rows only.

    >>> X, y = np.array([[0.0], [4.0]]), np.array([-1.0, 1.0])
    >>> round(float(knn_accuracy(X, y, np.array([[1.0], [3.0]]), np.array([1.0, 1.0]), 1)), 4)
    0.5
    """
    raise NotImplementedError  # Replace this line with your code.


def compare_classifiers(
    X_train: np.ndarray,
    y_train: np.ndarray,
    X_test: np.ndarray,
    y_test: np.ndarray,
    k: int,
    epochs: int,
) -> tuple[float, float]:
    """Return `(perceptron's accuracy, k-NN's accuracy)` on the test rows.

    Both learn from the training rows, whose labels are -1 and +1. The perceptron trains for
    `epochs` epochs with a learning rate of 1.

    >>> X, y = np.array([[-4.0], [0.0], [4.0]]), np.array([1.0, -1.0, 1.0])
    >>> result = compare_classifiers(X, y, np.array([[-3.0], [1.0]]), np.array([1.0, -1.0]), 1, 1)
    >>> np.allclose(result, [0.5, 1.0])
    True
    """
    raise NotImplementedError  # Replace this line with your code.
