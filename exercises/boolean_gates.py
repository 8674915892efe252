"""Logic gates from neurons: what one neuron can compute, and what takes a hidden layer.

Inputs and outputs are 0 and 1 (False and True are accepted too).
No function may change its arguments or use scikit-learn.
A neuron's `weights` are shaped (inputs,), not (inputs, 1), and its `bias` is a number.
"""

import numpy as np

# The rows of every truth table, in order.
GATE_INPUTS = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])


def neuron(weights: np.ndarray, bias: float, x: np.ndarray) -> int:
    """Return the output of a step neuron, for any number of inputs.

    The output is 1 if weights @ x + bias > 0, and 0 otherwise. So a score of exactly 0
    gives 0.

    >>> int(neuron(np.array([2.0, -1.0]), -0.5, np.array([1.0, 1.0])))
    1
    """
    raise NotImplementedError  # Replace this line with your code.


def and_gate() -> tuple[np.ndarray, float]:
    """Return `(weights, bias)` of a neuron that gives 1 only when both inputs are 1.

    Any two weights and any bias that give this truth table will do.

    >>> weights, bias = and_gate()
    >>> [int(neuron(np.array(weights), bias, x)) for x in GATE_INPUTS]
    [0, 0, 0, 1]
    """
    raise NotImplementedError  # Replace this line with your code.


def or_gate() -> tuple[np.ndarray, float]:
    """Return `(weights, bias)` of a neuron that gives 1 when at least one input is 1.

    Any two weights and any bias that give this truth table will do.

    >>> weights, bias = or_gate()
    >>> [int(neuron(np.array(weights), bias, x)) for x in GATE_INPUTS]
    [0, 1, 1, 1]
    """
    raise NotImplementedError  # Replace this line with your code.


def nand_gate() -> tuple[np.ndarray, float]:
    """Return `(weights, bias)` of a neuron that gives 0 only when both inputs are 1.

    Any two weights and any bias that give this truth table will do.

    >>> weights, bias = nand_gate()
    >>> [int(neuron(np.array(weights), bias, x)) for x in GATE_INPUTS]
    [1, 1, 1, 0]
    """
    raise NotImplementedError  # Replace this line with your code.


def learn_gate(targets: np.ndarray, max_epochs: int) -> tuple[np.ndarray, float] | None:
    """Train one neuron to give `targets`, the outputs for the inputs 00, 01, 10 and 11.

    With outputs of 0 and 1, the perceptron rule for one row `x` reads:

        error   = target - output
        weights = weights + error * x
        bias    = bias    + error

    Return any `(weights, bias)` that give all four targets. Return `None` if you have found
    none after `max_epochs` passes over the four rows. Starting from zeros works well.

    >>> weights, bias = learn_gate(np.array([1.0, 0.0, 0.0, 0.0]), 100)
    >>> [int(neuron(np.array(weights), bias, x)) for x in GATE_INPUTS]
    [1, 0, 0, 0]
    """
    raise NotImplementedError  # Replace this line with your code.


def network_output(params: tuple, x: np.ndarray) -> int:
    """Return the output, 0 or 1, of a network of step neurons with one hidden layer.

    `params` is `(W1, b1, w2, b2)`, shaped (hidden, 2), (hidden,), (hidden,) and a number.
    Hidden neuron i has weights W1[i] and bias b1[i], and reads `x`. The output neuron has
    weights w2 and bias b2, and reads the hidden neurons' outputs. Each one follows the
    rule of `neuron`.

    >>> W1, b1 = np.array([[1.0, 0.0], [0.0, -1.0]]), np.array([-0.5, 0.5])
    >>> int(network_output((W1, b1, np.array([1.0, 1.0]), -1.5), np.array([1.0, 0.0])))
    1
    """
    raise NotImplementedError  # Replace this line with your code.


def xor_network() -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Return `(W1, b1, w2, b2)` of a network that gives 1 when its two inputs differ.

    The network is one that `network_output` can run: W1 has one row of two weights per
    hidden neuron. Choose the weights by hand, with as many hidden neurons as you like.

    >>> params = tuple(np.array(part) for part in xor_network())
    >>> [int(network_output(params, x)) for x in GATE_INPUTS]
    [0, 1, 1, 0]
    """
    raise NotImplementedError  # Replace this line with your code.
