"""Plain Python: scalar rules applied by loops, lists for every result, and prints."""

import math

RULES = {
    "step": (lambda z: int(z > 0), lambda z: 0),
    "sigmoid": (lambda z: 1 / (1 + math.e**-z), lambda z: 1 / (2 + 2 * math.cosh(z))),
    "tanh": (math.tanh, lambda z: math.cosh(z) ** -2),
    "relu": (lambda z: max(z, 0), lambda z: int(z > 0)),
}


def each(function, values):
    return [each(function, v) for v in values] if np.ndim(values) else function(values)


def dot(a, b):
    return sum(a[j] * b[j] for j in range(len(a)))


def linear_output(weights, bias, X):
    return [dot(weights, x) + bias for x in X]


def fold_bias(weights, bias, X):
    return [*weights, bias], [[*x, 1] for x in X]


def activate(name, z):
    return each(RULES[name][0], z)


def activation_slope(name, z):
    return each(RULES[name][1], z)


def chain_slope(stages, x):
    def from_stage(depth, v):
        if depth == len(stages):
            return 1
        weight, name = stages[depth]
        later = from_stage(depth + 1, activate(name, weight * v))
        return later * activation_slope(name, weight * v) * weight

    return [from_stage(0, v) for v in x]


def numerical_gradient(f, point, h):
    gradient = []
    for j in range(len(point)):
        up, down = list(point), list(point)
        up[j] += h
        down[j] -= h
        gradient.append((f(up) - f(down)) / 2 / h)
    return gradient


def descend(slope, start, learning_rate, steps):
    if steps == 0:
        return [start]
    print("at", start)
    return [start, *descend(slope, start - slope(start) * learning_rate, learning_rate, steps - 1)]


def diverging_rate(curvature):
    rate = 1e-4
    while abs(1 - rate * 2 * curvature) <= 1:
        rate *= 1.5
    return rate


def trapped_start(tilt):
    return 2 if tilt > 0 else -2


def perceptron_loss_gradient(weights, x, label):
    return [-label * value if dot(weights, x) * label <= 0 else 0 for value in x]


def regression_loss(weights, X, target, mean):
    total = 0
    for i in range(len(X)):
        total += (target[i] - dot(weights, X[i])) ** 2
    return total / (len(X) if mean else 1)


def regression_gradient(weights, X, target, mean):
    gradient = [0] * len(weights)
    for i in range(len(X)):
        for j in range(len(weights)):
            gradient[j] -= 2 * (target[i] - dot(weights, X[i])) * X[i][j] / (len(X) if mean else 1)
    return gradient


def fit_batch(weights, X, target, learning_rate, epochs):
    weights = list(weights)
    for _ in range(epochs):
        for j, slope in enumerate(regression_gradient(weights, X, target, True)):
            weights[j] -= learning_rate * slope
    return weights


def fit_per_sample(weights, X, target, learning_rate, epochs):
    for i in list(range(len(X))) * epochs:
        weights = fit_batch(weights, [X[i]], [target[i]], learning_rate, 1)
    return weights
