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
        raise NotImplementedError  # Replace this line with your code.

    def __sub__(self, other: Scalar) -> Scalar:
        """Return the Scalar for self - other. The slopes are 1 and -1.

        >>> float((Scalar(2.0) - Scalar(3.0)).value)
        -1.0
        """
        raise NotImplementedError  # Replace this line with your code.

    def __mul__(self, other: Scalar) -> Scalar:
        """Return the Scalar for self * other. Each operand's slope is the other one's value.

        >>> product = Scalar(2.0, requires_grad=True) * Scalar(3.0)
        >>> float(product.value), bool(product.requires_grad)
        (6.0, True)
        """
        raise NotImplementedError  # Replace this line with your code.

    def sigmoid(self) -> Scalar:
        """Return the Scalar for s = 1 / (1 + exp(-value)). The slope is s * (1 - s).

        >>> float(Scalar(0.0).sigmoid().value)
        0.5
        """
        raise NotImplementedError  # Replace this line with your code.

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
        raise NotImplementedError  # Replace this line with your code.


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
    raise NotImplementedError  # Replace this line with your code.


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
    raise NotImplementedError  # Replace this line with your code.
