"""Your last layer is right. Has a layer's output been through tanh already by the time you take
the slope?
"""


def deep_backprop(layers, X, target):
    signals = [X, *deep_forward(layers, X)]
    delta, gradients = 2 * (signals.pop() - target) / target.size, []
    for W, _ in reversed(layers):
        signal = signals.pop()
        gradients.insert(0, (delta.T @ signal, delta.sum(axis=0)))
        delta = (delta @ W) * (1 - np.tanh(signal) ** 2)
    return gradients
