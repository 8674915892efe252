"""Plain Python: one sample and one weight at a time, in lists, with progress prints."""

import math


def each(function, values):
    return [each(function, v) for v in values] if np.ndim(values) else function(values)


def squash(z):
    return math.exp(z) / (1 + math.exp(z))


def sigmoid(z):
    return each(squash, z)


def sigmoid_derivative(z):
    return each(lambda v: squash(v) * squash(-v), z)


def unit(weights, bias, inputs):
    return squash(bias + sum(weights[j] * inputs[j] for j in range(len(inputs))))


def forward(params, X):
    W1, b1, w2, b2 = params
    hidden = [[unit(W1[i], b1[i], x) for i in range(len(b1))] for x in X]
    return [hidden, [unit(w2, b2, h) for h in hidden]]


def mean_squared_error(prediction, target):
    return math.dist(prediction, target) ** 2 / len(target)


def mlp_backprop(params, X, target):
    w2 = params[2]
    dW1, db1, dw2, db2 = [[0] * len(X[0]) for _ in w2], [0] * len(w2), [0] * len(w2), 0
    for x, wanted, h, p in zip(X, target, *forward(params, X), strict=True):
        blame = 2 * (p - wanted) * p * (1 - p) / len(X)
        db2 += blame
        for i in range(len(w2)):
            dw2[i] += blame * h[i]
            share = blame * w2[i] * h[i] * (1 - h[i])
            db1[i] += share
            for j in range(len(x)):
                dW1[i][j] += share * x[j]
    return [dW1, db1, dw2, db2]


def moved(value, gradient, rate):
    if isinstance(gradient, list):
        return [moved(value[i], gradient[i], rate) for i in range(len(gradient))]
    return value - rate * gradient


def gradient_step(params, X, target, learning_rate):
    return moved(params, mlp_backprop(params, X, target), learning_rate)


def train_mlp(params, X, target, learning_rate, epochs):
    done = 0
    while done < epochs:
        print("loss", mean_squared_error(forward(params, X)[1], target))
        params, done = gradient_step(params, X, target, learning_rate), done + 1
    return params
