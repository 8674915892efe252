"""Judging what a student returns without trusting any of the student's other functions."""

import numpy as np

from grader import as_array

NEURON = ("weights", "bias")
NETWORK = ("W1", "b1", "w2", "b2")
GRADIENTS = ("dW1", "db1", "dw2", "db2")
SPLIT = ("X_train", "y_train", "X_test", "y_test")


def unpack(value, names):
    """The parts of a tuple or list that must have one part for each name."""
    wanted = f"Return {len(names)} values, ({', '.join(names)})"
    assert value is not None, f"{wanted}. Your function returned None."
    assert isinstance(value, tuple | list), f"{wanted}, as a tuple."
    assert len(value) == len(names), f"{wanted}. Your function returned {len(value)}."
    return value


def as_neuron(value, features):
    weights, bias = unpack(value, NEURON)
    return as_array(weights, (features,)), as_array(bias, ())


def as_network(value, inputs):
    W1, b1, w2, b2 = unpack(value, NETWORK)
    W1 = as_array(W1, (None, inputs))
    return W1, as_array(b1, (len(W1),)), as_array(w2, (len(W1),)), as_array(b2, ())


def scores(X, weights, bias):
    """One score per row of `X`; one column per neuron if `weights` is a matrix."""
    return np.inner(X, weights) + bias


def network_predictions(params, X):
    """A sigmoid network's predictions, by way of tanh, which cannot overflow."""
    signal = X
    for weights, bias in (params[:2], params[2:]):
        signal = 0.5 + 0.5 * np.tanh(scores(signal, weights, bias) / 2)
    return signal


def measured_slopes(loss, parameters, nudge=1e-5):
    """Finite differences of `loss(parameters)`, in float64, shaped like the parameters."""
    parameters = [np.array(part, dtype=float) for part in parameters]
    slopes = tuple(np.empty_like(part) for part in parameters)
    for part, slope in zip(parameters, slopes, strict=True):
        for index, value in np.ndenumerate(part):
            part[index] = value + nudge
            above = loss(parameters)
            part[index] = value - nudge
            slope[index] = (above - loss(parameters)) / (2 * nudge)
            part[index] = value
    return slopes


def measured_gradients(params, X, target):
    """Finite differences of a sigmoid network's mean squared error."""

    def loss(nudged):
        errors = network_predictions(nudged, X) - target
        return errors @ errors / errors.size

    return measured_slopes(loss, params)
