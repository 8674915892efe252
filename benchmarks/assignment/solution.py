"""A perceptron's update, four gates, and the gradients of a network with one hidden layer."""

import numpy as np


def perceptron_update(weights, bias, x, label, learning_rate):
    """The new (weights, bias). They change on a mistake, which is `label * score <= 0`."""
    score = weights @ x + bias
    if label * score <= 0:
        return weights + learning_rate * label * x, bias + learning_rate * label
    return weights, bias


def and_gate():
    """The (weights, bias) of a neuron that fires when `weights @ x + bias > 0`."""
    return np.array([1.0, 1.0]), -1.5


def or_gate():
    """The (weights, bias) of such a neuron."""
    return np.array([1.0, 1.0]), -0.5


def nand_gate():
    """The (weights, bias) of such a neuron."""
    return np.array([-1.0, -1.0]), 1.5


def xor_network():
    """The (W1, b1, w2, b2) of two layers of such neurons."""
    return np.array([[1.0, 1.0], [-1.0, -1.0]]), np.array([-0.5, 1.5]), np.ones(2), -1.25


def mlp_backprop(params, X, target):
    """The gradients of the mean squared error, with a sigmoid in both layers."""
    W1, b1, w2, b2 = params
    hidden = 1 / (1 + np.exp(-(X @ W1.T + b1)))
    prediction = 1 / (1 + np.exp(-(hidden @ w2 + b2)))
    error = 2 * (prediction - target) / len(X)
    outer = error * prediction * (1 - prediction)
    inner = np.outer(outer, w2) * hidden * (1 - hidden)
    return inner.T @ X, inner.sum(axis=0), hidden.T @ outer, outer.sum()
