"""Deep networks: backpropagation through any number of layers.

A network is a list `layers` of one or more pairs `(W, b)`, shaped (outputs, inputs) and
(outputs,). Every layer uses tanh except the last, which has no activation, so the network can
predict any number. `X` and `target` are matrices with one sample per row.
No function may change its arguments or use scikit-learn.
"""

import numpy as np


def deep_forward(layers: list, X: np.ndarray) -> list[np.ndarray]:
    """Return a list with the output of each layer, first to last, each shaped (n, outputs).

    A layer turns each row v of its input into tanh(W @ v + b); the last layer into W @ v + b.
    `X` itself is not in the list.

    >>> layers = [(np.array([[1.0]]), np.array([-2.0])), (np.array([[3.0]]), np.array([5.0]))]
    >>> first, last = deep_forward(layers, np.array([[2.0]]))
    >>> np.allclose(first, [[0.0]]), np.allclose(last, [[5.0]])
    (True, True)
    """
    raise NotImplementedError  # Replace this line with your code.


def deep_backprop(layers: list, X: np.ndarray, target: np.ndarray) -> list:
    """Return a list with the gradients `(dW, db)` of each layer, first to last.

    The loss is the mean of (prediction - target) ** 2 over all the entries of `target`. A
    layer's delta is the slope of the loss with respect to its W @ v + b. For one sample:

        delta of the last layer    = 2 * (prediction - target) / target.size
        delta of the layer before  = (W.T @ delta) * (1 - v ** 2)

    Here W, delta and the input v belong to the later layer. As in `mlp_backprop`, db is
    delta and dW[i, j] is delta[i] * v[j], both added up over the samples.

    >>> layers = [(np.array([[1.0]]), np.array([-2.0])), (np.array([[3.0]]), np.array([5.0]))]
    >>> (dW1, db1), (dW2, db2) = deep_backprop(layers, np.array([[2.0]]), np.array([[4.0]]))
    >>> np.allclose(dW1, [[12.0]]), np.allclose(db1, [6.0])
    (True, True)
    >>> np.allclose(dW2, [[0.0]]), np.allclose(db2, [2.0])
    (True, True)
    """
    raise NotImplementedError  # Replace this line with your code.


def train_deep(
    layers: list, X: np.ndarray, target: np.ndarray, learning_rate: float, epochs: int
) -> list:
    """Return a new list of layers after `epochs` steps of gradient descent on all of `X`.

    Each step subtracts learning_rate times its gradient from every W and every b.

    >>> layers = [(np.array([[1.0]]), np.array([-2.0])), (np.array([[3.0]]), np.array([5.0]))]
    >>> (W1, b1), (W2, b2) = train_deep(layers, np.array([[2.0]]), np.array([[4.0]]), 0.25, 1)
    >>> np.allclose(W1, [[-2.0]]), np.allclose(b1, [-3.5])
    (True, True)
    >>> np.allclose(W2, [[3.0]]), np.allclose(b2, [4.5])
    (True, True)
    """
    raise NotImplementedError  # Replace this line with your code.


def random_layers(sizes: list[int], seed: int) -> list:
    """Return a list of starting layers `(W, b)` in which no two neurons are twins.

    `sizes` holds the number of inputs, then the number of neurons in each layer. Every bias
    is 0. The weights are random numbers from -1 to 1, and no two rows of a W are the same.
    The same `seed` must give the same layers, and another seed different ones:
    `np.random.default_rng(seed)` makes a generator that does so.

    >>> [(np.shape(W), np.shape(b)) for W, b in random_layers([3, 2, 1], 7)]
    [((2, 3), (2,)), ((1, 2), (1,))]
    """
    raise NotImplementedError  # Replace this line with your code.
