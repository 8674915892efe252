"""Partials of one learner, returning 0-d arrays, and a plot."""

from functools import partial

import matplotlib.pyplot as plt


def heaviside(weights, bias, x):
    return np.array(np.heaviside(np.dot(weights, x) + bias, 0))


def learn_gate(targets, max_epochs):
    column, bias = np.zeros((2, 1)), np.zeros(1)
    for tick in range(4 * max_epochs):
        errors = np.asarray(targets) - heaviside(GATE_INPUTS, bias, column).ravel()
        if not errors.any():
            return column.ravel(), bias.reshape(())
        column += errors[tick % 4] * GATE_INPUTS[tick % 4, :, None]
        bias += errors[tick % 4]
    return None


def network_output(params, x):
    for weights, bias in (params[:2], params[2:]):
        x = heaviside(weights, bias, x)
    return x


def xor_network():
    (either, low), (both, high) = or_gate(), and_gate()
    return np.vstack([either, both]), np.r_[low, high], np.array([1, -1]), np.array(0)


neuron = heaviside
and_gate = partial(learn_gate, [0, 0, 0, 1], 50)
or_gate = partial(learn_gate, [0, 1, 1, 1], 50)
nand_gate = partial(learn_gate, [1, 1, 1, 0], 50)

plt.scatter(*GATE_INPUTS.T, c=[network_output(xor_network(), x).item() for x in GATE_INPUTS])
plt.show()
