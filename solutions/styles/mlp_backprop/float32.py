"""Everything in float32, by way of tanh and einsum, with a warning."""

import warnings


def sigmoid(z):
    return (1 + np.tanh(np.float32(z) / 2)) / 2


def sigmoid_derivative(z):
    return 1 / (2 * np.cosh(np.float32(z) / 2)) ** 2


def forward(params, X):
    W1, b1, w2, b2 = map(np.float32, params)
    hidden = sigmoid(np.einsum("hi,ni->nh", W1, np.float32(X)) + b1)
    return hidden, sigmoid(np.einsum("h,nh->n", w2, hidden) + b2)


def mean_squared_error(prediction, target):
    return np.square(np.float32(target) - np.float32(prediction)).mean()


def mlp_backprop(params, X, target):
    h, p = forward(params, X)
    outer = 2 * (p - np.float32(target)) * (p - p * p)
    inner = np.einsum("n,h,nh->nh", outer, np.float32(params[2]), h - h * h)
    per_sample = np.einsum("nh,ni->nhi", inner, np.float32(X)), inner, outer[:, None] * h, outer
    return tuple(part.mean(axis=0) for part in per_sample)


def gradient_step(params, X, target, learning_rate):
    return train_mlp(params, X, target, learning_rate, 1)


def train_mlp(params, X, target, learning_rate, epochs):
    if learning_rate > 1:
        warnings.warn("a large learning rate", stacklevel=1)
    copies = [np.array(part, dtype=np.float32) for part in params]
    for _ in range(epochs):
        for part, gradient in zip(copies, mlp_backprop(copies, X, target), strict=True):
            part -= learning_rate * gradient
    return copies
