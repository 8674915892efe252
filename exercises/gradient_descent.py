"""Gradient descent: models, losses, slopes, and the ways in which descent can fail.

`X` is shaped (n, features), with one sample per row. From `fold_bias` on, a model has no
separate bias: it is one of the weights. No function may change its arguments or use
scikit-learn.
Weights and gradients are one-dimensional: shaped (features,), not (features, 1).
"""

from collections.abc import Callable

import numpy as np


def linear_output(weights: np.ndarray, bias: float, X: np.ndarray) -> np.ndarray:
    """Return weights @ x + bias for each row x of `X`, as an array shaped (n,).

    >>> result = linear_output(np.array([2.0, -1.0]), 0.5, np.array([[1.0, 3.0], [2.0, 0.0]]))
    >>> np.allclose(result, [-0.5, 4.5])
    True
    """
    raise NotImplementedError  # Replace this line with your code.


def fold_bias(weights: np.ndarray, bias: float, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a new `(weights, X)` for which X @ weights alone gives the linear output.

    The bias becomes the last weight, and every row gets a last feature that is always 1.

    >>> weights, X = fold_bias(np.array([2.0]), 0.5, np.array([[3.0]]))
    >>> np.allclose(weights, [2.0, 0.5]), np.allclose(X, [[3.0, 1.0]])
    (True, True)
    """
    raise NotImplementedError  # Replace this line with your code.


def activate(name: str, z: np.ndarray) -> np.ndarray:
    """Apply the activation function called `name` to every element of `z`.

        "step"      1 where z > 0, and 0 elsewhere
        "sigmoid"   1 / (1 + exp(-z))
        "tanh"      tanh(z)
        "relu"      z where z > 0, and 0 elsewhere

    >>> np.allclose(activate("relu", np.array([-2.0, 0.0, 3.0])), [0.0, 0.0, 3.0])
    True
    """
    raise NotImplementedError  # Replace this line with your code.


def activation_slope(name: str, z: np.ndarray) -> np.ndarray:
    """Return the slope of the activation function called `name` at every element of `z`.

    `z` is the value before the activation. With a = activate(name, z):

        "step"      0 everywhere, z = 0 included
        "sigmoid"   a * (1 - a)
        "tanh"      1 - a ** 2
        "relu"      1 where z > 0, and 0 elsewhere, z = 0 included

    >>> np.allclose(activation_slope("relu", np.array([-2.0, 0.0, 3.0])), [0.0, 0.0, 1.0])
    True
    """
    raise NotImplementedError  # Replace this line with your code.


def chain_slope(stages: list[tuple[float, str]], x: np.ndarray) -> np.ndarray:
    """Return the slope of a chain of neurons with respect to its input, for each element of `x`.

    Each stage `(weight, name)` turns its input v into activate(name, weight * v). The first
    stage reads `x`, and each later one reads the output of the one before. By the chain rule,
    the slope of the whole is the product of the stages' slopes, each at its own input.

    >>> slope = chain_slope([(2.0, "tanh"), (3.0, "sigmoid")], np.array([0.0]))
    >>> np.allclose(slope, [1.5])  # (2 * 1) * (3 * 0.25)
    True
    """
    raise NotImplementedError  # Replace this line with your code.


def numerical_gradient(f: Callable[[np.ndarray], float], point: np.ndarray, h: float) -> np.ndarray:
    """Estimate the gradient of `f` at `point` by changing one coordinate at a time.

    `f` takes a whole vector and returns a number. With e_j the vector that is 1 at j and 0
    elsewhere:

        gradient[j] = (f(point + h * e_j) - f(point - h * e_j)) / (2 * h)

    >>> result = numerical_gradient(lambda w: w[0] ** 2 + 3 * w[1], np.array([2.0, 5.0]), 0.5)
    >>> np.allclose(result, [4.0, 3.0])
    True
    """
    raise NotImplementedError  # Replace this line with your code.


def descend(
    slope: Callable[[float], float], start: float, learning_rate: float, steps: int
) -> np.ndarray:
    """Descend a loss of one weight, and return the steps + 1 weights that you visit.

    The path begins with `start`. `slope(w)` gives the loss's slope at w, and one step is:

        new w = w - learning_rate * slope(w)

    >>> np.allclose(descend(lambda w: 2 * w, 8.0, 0.25, 3), [8.0, 4.0, 2.0, 1.0])
    True
    """
    raise NotImplementedError  # Replace this line with your code.


def diverging_rate(curvature: float) -> float:
    """Return a learning rate that is just too large for the loss curvature * w ** 2.

    `curvature` is positive. At your rate, every step of `descend` must end strictly farther
    from the minimum than it began. At half your rate, every step must end strictly nearer.

    >>> path = descend(lambda w: 2 * 5.0 * w, 1.0, diverging_rate(5.0), 1)
    >>> bool(abs(path[1]) > abs(path[0]))
    True
    """
    raise NotImplementedError  # Replace this line with your code.


def trapped_start(tilt: float) -> float:
    """Return a start, from -2 to 2, that leads gradient descent into the wrong valley.

        loss(w) = (w ** 2 - 1) ** 2 + tilt * w

    `tilt` lies between -1 and 1 and is never 0, so this loss has two valleys of different
    depths. From your start, small steps must end in the higher one: a local minimum.

    >>> path = descend(lambda w: 4 * w**3 - 4 * w + 0.5, trapped_start(0.5), 0.01, 500)
    >>> round(float(path[-1]), 2)  # The global minimum is at -1.06.
    0.93
    """
    raise NotImplementedError  # Replace this line with your code.


def perceptron_loss_gradient(weights: np.ndarray, x: np.ndarray, label: int) -> np.ndarray:
    """Return the gradient, with respect to `weights`, of the perceptron's loss on one sample.

        loss = max(0, -label * (weights @ x))

    `label` is -1 or +1. At the corner, where weights @ x is exactly 0, use the gradient of a
    wrongly classified sample. A step against this gradient is then the perceptron rule.

    >>> result = perceptron_loss_gradient(np.array([2.0, -1.0]), np.array([1.0, 3.0]), 1)
    >>> np.allclose(result, [-1.0, -3.0])
    True
    """
    raise NotImplementedError  # Replace this line with your code.


def regression_loss(weights: np.ndarray, X: np.ndarray, target: np.ndarray, mean: bool) -> float:
    """Return the squared error of a model whose output, X @ weights, has no activation.

    Add up (output - target) ** 2 over the n samples. If `mean` is true, divide by n.

    >>> case = np.array([2.0]), np.array([[1.0], [2.0]]), np.array([1.0, 1.0])
    >>> tuple(round(float(regression_loss(*case, mean)), 4) for mean in (False, True))
    (10.0, 5.0)
    """
    raise NotImplementedError  # Replace this line with your code.


def regression_gradient(
    weights: np.ndarray, X: np.ndarray, target: np.ndarray, mean: bool
) -> np.ndarray:
    """Return the gradient of `regression_loss` with respect to `weights`.

    One sample x contributes 2 * (output - target) * x. Add up the n contributions and, if
    `mean` is true, divide by n.

    >>> case = np.array([2.0]), np.array([[1.0], [2.0]]), np.array([1.0, 1.0])
    >>> np.allclose(regression_gradient(*case, False), [14.0])
    True
    >>> np.allclose(regression_gradient(*case, True), [7.0])
    True
    """
    raise NotImplementedError  # Replace this line with your code.


def fit_batch(
    weights: np.ndarray, X: np.ndarray, target: np.ndarray, learning_rate: float, epochs: int
) -> np.ndarray:
    """Return the new weights after `epochs` steps of gradient descent from `weights`.

    Each step subtracts learning_rate times the gradient of the mean squared error on all of `X`.

    >>> X, target = np.array([[1.0], [2.0]]), np.array([1.0, 1.0])
    >>> result = fit_batch(np.array([2.0]), X, target, 0.125, 1)
    >>> np.allclose(result, [1.125])
    True
    """
    raise NotImplementedError  # Replace this line with your code.


def fit_per_sample(
    weights: np.ndarray, X: np.ndarray, target: np.ndarray, learning_rate: float, epochs: int
) -> np.ndarray:
    """Return the new weights after `epochs` passes over the rows, with one step per row.

    Take the rows in order. Each step subtracts learning_rate times the gradient of that one
    row's squared error, at the weights that the step before it left.

    >>> X, target = np.array([[1.0], [2.0]]), np.array([1.0, 1.0])
    >>> result = fit_per_sample(np.array([2.0]), X, target, 0.125, 1)
    >>> np.allclose(result, [0.5])
    True
    """
    raise NotImplementedError  # Replace this line with your code.
