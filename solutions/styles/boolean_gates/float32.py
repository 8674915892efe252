"""Vectorised float32 with bools, signed labels, a random start and three hidden neurons."""

import warnings


def neuron(weights, bias, x):
    return np.float32(weights) @ np.float32(x) + np.float32(bias) > 0


def and_gate():
    return np.float32([0.6, 0.7]), np.float32(-1)


def or_gate():
    return np.float32([20, 20]), np.float32(-10)


def nand_gate():
    return np.float32([-0.2, -0.1]), np.float32(0.25)


def learn_gate(targets, max_epochs):
    signed = np.float32(np.c_[GATE_INPUTS, np.ones(4)] * np.where(targets, 1, -1)[:, None])
    w = np.float32(np.random.normal(size=3))
    for _ in range(max_epochs):
        if np.all(signed @ w > 0.01):
            return w[:2], w[2]
        w += signed[np.argmin(signed @ w)]
    warnings.warn("not linearly separable", stacklevel=1)
    return None


def network_output(params, x):
    W1, b1, w2, b2 = params
    return neuron(w2, b2, neuron(W1, b1, x))


def xor_network():
    W1 = np.float32([[1, 0], [0, 1], [1, 1]])
    return W1, np.float32([-0.5, -0.5, -1.5]), np.float32([1, 1, -2]), np.float32(-0.5)
