"""Recursion over the layers in float32, with tuples for lists."""


def deep_forward(layers, X):
    (W, b), *rest = layers
    z = np.inner(np.float32(X), np.float32(W)) + np.float32(b)
    return (np.tanh(z), *deep_forward(rest, np.tanh(z))) if rest else (z,)


def blame(layers, v, target):
    """The loss's slope with respect to v, and the gradients of these layers."""
    (W, _), *rest = layers
    output = deep_forward(layers, v)[0]
    if rest:
        later, gradients = blame(rest, output, target)
        delta = later - later * output * output
    else:
        delta, gradients = (output - target) * np.float32(2 / target.size), ()
    return delta @ np.float32(W), ((np.einsum("no,ni->oi", delta, v), delta.sum(0)), *gradients)


def deep_backprop(layers, X, target):
    return blame(layers, np.float32(X), np.float32(target))[1]


def train_deep(layers, X, target, learning_rate, epochs):
    if not epochs:
        return layers
    moved = tuple(
        tuple(np.float32(layer[part]) - learning_rate * gradients[part] for part in (0, 1))
        for layer, gradients in zip(layers, deep_backprop(layers, X, target), strict=True)
    )
    return train_deep(moved, X, target, learning_rate, epochs - 1)


def random_layers(sizes, seed):
    rng = np.random.default_rng(seed)
    return tuple(
        (rng.random((sizes[i + 1], sizes[i]), np.float32) - 0.5, np.zeros(sizes[i + 1], np.float32))
        for i in range(len(sizes) - 1)
    )
