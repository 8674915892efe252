"""Vectorised float32, with bools for the step and numpy scalars."""

single = np.float32


def linear_output(weights, bias, X):
    return (single(X) * single(weights)).sum(axis=1) + single(bias)


def fold_bias(weights, bias, X):
    return single(np.r_[weights, bias]), np.pad(single(X), [(0, 0), (0, 1)], constant_values=1)


def activate(name, z):
    z = single(z)
    table = {"step": z > 0, "sigmoid": (np.tanh(z / 2) + 1) / 2, "tanh": np.tanh(z)}
    return table.get(name, z * (z > 0))


def activation_slope(name, z):
    a = single(activate(name, z))
    return {"step": a < 0, "sigmoid": a - a * a, "tanh": (1 - a) * (1 + a), "relu": a > 0}[name]


def chain_slope(stages, x):
    factors = []
    for weight, name in stages:
        factors.append(single(weight) * activation_slope(name, weight * x))
        x = activate(name, weight * x)
    return np.prod(factors, axis=0, dtype=single)


def numerical_gradient(f, point, h):
    offsets = np.diag(np.full(point.size, h))
    ahead, behind = (np.apply_along_axis(f, 1, single(point + s * offsets)) for s in (1, -1))
    return single(ahead - behind) / single(2 * h)


def descend(slope, start, learning_rate, steps):
    path = np.full(steps + 1, start, dtype=single)
    for i in range(steps):
        path[i + 1] = path[i] - learning_rate * slope(path[i])
    return path


def diverging_rate(curvature):
    return single(1.01 / curvature)


def trapped_start(tilt):
    candidates = single([-0.5, 0.5])
    return candidates[np.argmax(tilt * candidates)]


def perceptron_loss_gradient(weights, x, label):
    signed = single(label * x)
    return -signed * (signed @ single(weights) <= 0)


def regression_loss(weights, X, target, mean):
    reduce = np.mean if mean else np.sum
    return reduce(np.square(linear_output(weights, 0, X) - single(target)))


def regression_gradient(weights, X, target, mean):
    reduce = np.mean if mean else np.sum
    return reduce(2 * single(X.T) * (linear_output(weights, 0, X) - single(target)), axis=1)


def fit_batch(weights, X, target, learning_rate, epochs):
    weights = weights.astype(single)
    for _ in range(epochs):
        weights -= learning_rate * regression_gradient(weights, X, target, True)
    return weights


def fit_per_sample(weights, X, target, learning_rate, epochs):
    for i in np.arange(epochs * len(X)) % len(X):
        weights = fit_batch(weights, X[[i]], target[[i]], learning_rate, 1)
    return weights
