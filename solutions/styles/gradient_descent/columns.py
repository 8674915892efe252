"""Column vectors, the normal equations' terms, complex-step slopes and folds."""

from functools import partial, reduce
from itertools import accumulate
from operator import truediv

TINY = 1e-20


def linear_output(weights, bias, X):
    weights, X = fold_bias(weights, bias, X)
    return X @ weights


def fold_bias(weights, bias, X):
    return np.hstack([*weights, bias]), np.insert(X, X.shape[1], 1, axis=1)


def activate(name, z):
    match name:
        case "step":
            return np.heaviside(z.real, 0)
        case "sigmoid":
            return np.exp(z) / (np.exp(z) + 1)
        case "tanh":
            return np.sinh(z) / np.cosh(z)
    return z * activate("step", z)


def activation_slope(name, z):
    return chain_slope([(1, name)], z)


def chain_slope(stages, x):
    return reduce(lambda v, s: activate(s[1], s[0] * v), stages, x + TINY * 1j).imag / TINY


def numerical_gradient(f, point, h):
    axes = np.identity(point.size)
    return np.array([f(point + h * e) - f(point - h * e) for e in axes]) * 0.5 / h


def descend(slope, start, learning_rate, steps):
    return tuple(accumulate(range(steps), lambda w, _: w - learning_rate * slope(w), initial=start))


diverging_rate = partial(truediv, 1.9)
trapped_start = partial(np.copysign, np.array(0.75))


def perceptron_loss_gradient(weights, x, label):
    return x * -label * np.heaviside(-label * np.dot(x, weights), 1)


def regression_loss(weights, X, target, mean):
    return np.array(np.linalg.norm(X @ weights - target) ** 2 / len(X) ** mean)


def regression_gradient(weights, X, target, mean):
    column = X.T @ X @ weights.reshape(-1, 1) - X.T @ target[:, None]
    return 2 * column.ravel() / len(X) ** mean


def fit(batches, weights, X, target, learning_rate, epochs):
    def step(w, rows):
        return w - learning_rate * regression_gradient(w, X[rows], target[rows], True)

    return reduce(step, batches(len(X)) * epochs, weights)


fit_batch = partial(fit, lambda n: [list(range(n))])
fit_per_sample = partial(fit, lambda n: [[i] for i in range(n)])
