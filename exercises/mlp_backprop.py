"""Backpropagation: training a network with one hidden layer.

A network is `params = (W1, b1, w2, b2)`, shaped (hidden, inputs), (hidden,), (hidden,) and
a number. Both layers use the sigmoid. `X` is shaped (n, inputs), with one sample per row, and
`target` is shaped (n,). No function may change its arguments or use scikit-learn.
"""

import numpy as np


def sigmoid(z: np.ndarray) -> np.ndarray:
    """Return 1 / (1 + exp(-z)) for every element of `z`, in the shape of `z`.

    >>> np.allclose(sigmoid(np.array([0.0, 2.0])), [0.5, 0.881], atol=0.001)
    True
    """
    raise NotImplementedError  # Replace this line with your code.


def sigmoid_derivative(z: np.ndarray) -> np.ndarray:
    """Return the slope of the sigmoid at every element of `z`, in the shape of `z`.

    `z` is the value before the activation. With s = sigmoid(z), the slope is s * (1 - s).

    >>> np.allclose(sigmoid_derivative(np.array([0.0, 2.0])), [0.25, 0.105], atol=0.001)
    True
    """
    raise NotImplementedError  # Replace this line with your code.


def forward(params: tuple, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Run the network, and return `(hidden, prediction)`, shaped (n, hidden) and (n,).

    For the sample x in one row of `X`:

        hidden     = sigmoid(W1 @ x + b1)
        prediction = sigmoid(w2 @ hidden + b2)

    >>> params = (np.array([[1.0], [2.0]]), np.array([-1.0, -2.0]), np.array([1.0, 3.0]), -2.0)
    >>> hidden, prediction = forward(params, np.array([[1.0]]))
    >>> np.allclose(hidden, [[0.5, 0.5]]), np.allclose(prediction, [0.5])
    (True, True)
    """
    raise NotImplementedError  # Replace this line with your code.


def mean_squared_error(prediction: np.ndarray, target: np.ndarray) -> float:
    """Return the mean of (prediction - target) ** 2 over the n samples, with no factor 1/2.

    >>> round(float(mean_squared_error(np.array([0.5, 1.0]), np.array([0.0, 0.0]))), 4)
    0.625
    """
    raise NotImplementedError  # Replace this line with your code.


def mlp_backprop(params: tuple, X: np.ndarray, target: np.ndarray) -> tuple:
    """Return the gradients `(dW1, db1, dw2, db2)` of the mean squared error.

    Each has the shape of its parameter. Let z1 and z2 be the values that go into the hidden
    and the output sigmoid. By the chain rule, for one of the n samples:

        delta2    = 2 / n * (prediction - target) * sigmoid'(z2)
        delta1[j] = delta2 * w2[j] * sigmoid'(z1[j])

    A bias's gradient is the delta of its neuron. A weight's gradient is that delta times
    the input that the weight multiplies. Add both up over the samples.

    >>> params = (np.array([[1.0], [2.0]]), np.array([-1.0, -2.0]), np.array([1.0, 3.0]), -2.0)
    >>> dW1, db1, dw2, db2 = mlp_backprop(params, np.array([[1.0]]), np.array([0.0]))
    >>> np.allclose(dW1, [[0.0625], [0.1875]]), np.allclose(db1, [0.0625, 0.1875])
    (True, True)
    >>> np.allclose(dw2, [0.125, 0.125]), np.allclose(db2, 0.25)
    (True, True)
    """
    raise NotImplementedError  # Replace this line with your code.


def gradient_step(params: tuple, X: np.ndarray, target: np.ndarray, learning_rate: float) -> tuple:
    """Return the new `(W1, b1, w2, b2)` after one step of gradient descent on all of `X`.

        new parameter = parameter - learning_rate * gradient

    All four gradients are taken at the old `params`, whose arrays must stay as they were.

    >>> params = (np.array([[1.0], [2.0]]), np.array([-1.0, -2.0]), np.array([1.0, 3.0]), -2.0)
    >>> W1, b1, w2, b2 = gradient_step(params, np.array([[1.0]]), np.array([0.0]), 2.0)
    >>> np.allclose(w2, [0.75, 2.75]), np.allclose(b2, -2.5)
    (True, True)
    """
    raise NotImplementedError  # Replace this line with your code.


def train_mlp(
    params: tuple, X: np.ndarray, target: np.ndarray, learning_rate: float, epochs: int
) -> tuple:
    """Return the new `(W1, b1, w2, b2)` after `epochs` calls of `gradient_step`.

    The first step starts from `params`, and each later one from the result of the one before.

    >>> params = (np.array([[1.0], [2.0]]), np.array([-1.0, -2.0]), np.array([1.0, 3.0]), -2.0)
    >>> trained = train_mlp(params, np.array([[1.0]]), np.array([0.0]), 2.0, 20)
    >>> hidden, prediction = forward(tuple(map(np.array, trained)), np.array([[1.0]]))
    >>> np.allclose(prediction, [0.07], atol=0.01)
    True
    """
    raise NotImplementedError  # Replace this line with your code.
