"""Automatic gradients: numbers that remember how they were computed.

This is, in miniature, what PyTorch does for a tensor with requires_grad=True. Write it
yourself, without PyTorch, TensorFlow, JAX or scikit-learn. No operation may change the value
of an operand, and no function the arrays that it is given. The last function uses your own
`mlp_backprop`.
"""

from collections.abc import Callable

import numpy as np
from mlp_backprop import mlp_backprop


class Scalar:
    """A number that can find the slope of a result with respect to itself.

    Every operation takes Scalars and returns a new Scalar, which requires a gradient if any
    of its operands does. It notes in the new Scalar's `sources` a pair (operand, slope) for
    each operand, where slope is the derivative of the operation with respect to that operand.
    """

    # GIVEN
    def __init__(self, value: float, requires_grad: bool = False) -> None:
        self.value = value
        self.requires_grad = requires_grad
        self.grad = 0.0
        self.sources = []

    def __add__(self, other: Scalar) -> Scalar:
        """Return the Scalar for self + other. Both slopes are 1.

        >>> float((Scalar(2.0) + Scalar(3.0)).value)
        5.0
        """
        return _result(self.value + other.value, (self, 1.0), (other, 1.0))

    def __sub__(self, other: Scalar) -> Scalar:
        """Return the Scalar for self - other. The slopes are 1 and -1.

        >>> float((Scalar(2.0) - Scalar(3.0)).value)
        -1.0
        """
        return _result(self.value - other.value, (self, 1.0), (other, -1.0))

    def __mul__(self, other: Scalar) -> Scalar:
        """Return the Scalar for self * other. Each operand's slope is the other one's value.

        >>> product = Scalar(2.0, requires_grad=True) * Scalar(3.0)
        >>> float(product.value), bool(product.requires_grad)
        (6.0, True)
        """
        return _result(self.value * other.value, (self, other.value), (other, self.value))

    def sigmoid(self) -> Scalar:
        """Return the Scalar for s = 1 / (1 + exp(-value)). The slope is s * (1 - s).

        >>> float(Scalar(0.0).sigmoid().value)
        0.5
        """
        value = float(1 / (1 + np.exp(-self.value)))
        return _result(value, (self, value * (1 - value)))

    def backward(self) -> None:
        """Give every input that requires a gradient the slope of `self` with respect to it.

        The slope of `self` with respect to itself is 1. Along one path through `sources`,
        slopes multiply. Where several paths reach the same Scalar, they add up. The result
        goes in that Scalar's `grad`; one that requires no gradient keeps a `grad` of 0.
        `backward` is called once, on the final result of a calculation.

        >>> a, b = Scalar(2.0, requires_grad=True), Scalar(3.0)
        >>> (a * b + a).backward()
        >>> np.allclose([a.grad, b.grad], [4.0, 0.0])
        True
        """
        self.grad = 1.0
        # Results come before their operands, so a grad is complete before it is passed on.
        for node in reversed(_operands_first(self, {})):
            for operand, slope in node.sources:
                if operand.requires_grad:
                    operand.grad += slope * node.grad


def _result(value: float, *sources: tuple[Scalar, float]) -> Scalar:
    result = Scalar(value, any(operand.requires_grad for operand, _ in sources))
    result.sources = list(sources)
    return result


def _operands_first(node: Scalar, ordered: dict) -> dict:
    """All that `node` was computed from, once each, as the keys of `ordered`."""
    if node not in ordered:
        for operand, _ in node.sources:
            _operands_first(operand, ordered)
        ordered[node] = None
    return ordered


def _sigmoid_neuron(weights: list[Scalar], bias: Scalar, inputs: list[Scalar]) -> Scalar:
    return sum((w * v for w, v in zip(weights, inputs, strict=True)), bias).sigmoid()


def autodiff_gradients(params: tuple, X: np.ndarray, target: np.ndarray) -> tuple:
    """Return the same `(dW1, db1, dw2, db2)` as `mlp_backprop`, without deriving anything.

    Wrap each number of `params = (W1, b1, w2, b2)` in a Scalar that requires a gradient.
    Compute the mean squared error of the two sigmoid layers with Scalars, call `backward` on
    it, and collect each `grad` in the shape of its parameter.

    >>> params = (np.array([[1.0], [2.0]]), np.array([-1.0, -2.0]), np.array([1.0, 3.0]), -2.0)
    >>> dW1, db1, dw2, db2 = autodiff_gradients(params, np.array([[1.0]]), np.array([0.0]))
    >>> np.allclose(dW1, [[0.0625], [0.1875]]), np.allclose(db1, [0.0625, 0.1875])
    (True, True)
    >>> np.allclose(dw2, [0.125, 0.125]), np.allclose(db2, 0.25)
    (True, True)
    """
    # These apply a function to every element of an array, or to a single number.
    wrap = np.frompyfunc(lambda value: Scalar(value, requires_grad=True), 1, 1)
    read_grad = np.vectorize(lambda scalar: scalar.grad, otypes=[float])

    W1, b1, w2, b2 = (wrap(part) for part in params)
    total = Scalar(0.0)
    for x, wanted in zip(X, target, strict=True):
        inputs = [Scalar(value) for value in x]
        hidden = [_sigmoid_neuron(row, bias, inputs) for row, bias in zip(W1, b1, strict=True)]
        error = _sigmoid_neuron(w2, b2, hidden) - Scalar(wanted)
        total = total + error * error
    (total * Scalar(1 / len(X))).backward()
    return read_grad(W1), read_grad(b1), read_grad(w2), float(b2.grad)


def backprop_gap(
    params: tuple, X: np.ndarray, target: np.ndarray, backprop: Callable = mlp_backprop
) -> float:
    """Test a hand-derived rule: return how far it is from `autodiff_gradients` at worst.

    `backprop(params, X, target)` returns `(dW1, db1, dw2, db2)`; by default it is your own
    `mlp_backprop`. The gap is the largest absolute difference between the two methods, over
    every entry of all four gradients.

    >>> params = (np.array([[1.0], [2.0]]), np.array([-1.0, -2.0]), np.array([1.0, 3.0]), -2.0)
    >>> bool(backprop_gap(params, np.array([[1.0]]), np.array([0.0])) < 1e-6)
    True
    """
    pairs = zip(autodiff_gradients(params, X, target), backprop(params, X, target), strict=True)
    return float(max(np.max(np.abs(automatic - by_hand)) for automatic, by_hand in pairs))
