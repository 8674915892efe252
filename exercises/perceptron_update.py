"""The perceptron: one neuron that learns from its own mistakes.

Labels are -1 and +1. Arrays hold floats, with one sample per row.
No function may change its arguments or use scikit-learn.
`weights` is shaped (features,), not (features, 1), and `bias` is a number.
"""

import numpy as np


def predict(weights: np.ndarray, bias: float, x: np.ndarray) -> int:
    """Return the label that the perceptron gives to one sample `x`.

        score = weights @ x + bias

    The label is +1 if score > 0, and -1 otherwise. So a score of exactly 0 gives -1.

    >>> int(predict(np.array([2.0, -1.0]), 0.5, np.array([1.0, 3.0])))
    -1
    """
    raise NotImplementedError  # Replace this line with your code.


def perceptron_update(
    weights: np.ndarray, bias: float, x: np.ndarray, label: int, learning_rate: float
) -> tuple[np.ndarray, float]:
    """Learn from one sample, and return the new `(weights, bias)`.

    The sample is a mistake if label * score <= 0, so a score of exactly 0 is a mistake
    for either label. After a mistake:

        new weights = weights + learning_rate * label * x
        new bias    = bias    + learning_rate * label

    Otherwise both keep their values. The array that was passed in must stay as it was.

    >>> weights, bias = perceptron_update(np.array([2.0, -1.0]), 0.5, np.array([1.0, 3.0]), 1, 0.5)
    >>> np.allclose(weights, [2.5, 0.5]), np.allclose(bias, 1.0)
    (True, True)
    """
    raise NotImplementedError  # Replace this line with your code.


def train_perceptron(
    X: np.ndarray, y: np.ndarray, learning_rate: float, epochs: int
) -> tuple[np.ndarray, float]:
    """Train on the rows of `X` and their labels `y`, and return `(weights, bias)`.

    The weights and the bias start at zero. An epoch applies `perceptron_update` to each
    row in order, and each update starts from the result of the one before. Stop after
    `epochs` epochs, even if mistakes remain. You may stop sooner after an epoch with no
    mistake, since nothing would change any more.

    >>> X, y = np.array([[2.0, 1.0], [0.0, 3.0]]), np.array([1.0, -1.0])
    >>> weights, bias = train_perceptron(X, y, 0.5, 3)
    >>> np.allclose(weights, [1.0, -1.0]), np.allclose(bias, 0.0)
    (True, True)
    """
    raise NotImplementedError  # Replace this line with your code.


def accuracy(weights: np.ndarray, bias: float, X: np.ndarray, y: np.ndarray) -> float:
    """Return the fraction of the rows of `X`, from 0 to 1, that get their label in `y`.

    A row counts as right if `predict` gives its label.

    >>> X = np.array([[-2.0], [0.0], [1.0], [3.0]])
    >>> round(float(accuracy(np.array([1.0]), 0.0, X, np.array([-1.0, -1.0, -1.0, 1.0]))), 4)
    0.75
    """
    raise NotImplementedError  # Replace this line with your code.
