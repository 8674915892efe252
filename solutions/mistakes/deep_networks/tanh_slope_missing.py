"""Your last layer is right. What else does the error pass through between two layers, besides
the weights?
"""


def deep_backprop(layers, X, target):
    signals = [X, *deep_forward(layers, X)]
    delta, gradients = 2 * (signals.pop() - target) / target.size, []
    for W, _ in reversed(layers):
        signal = signals.pop()
        gradients.insert(0, (delta.T @ signal, delta.sum(axis=0)))
        delta = delta @ W
    return gradients
