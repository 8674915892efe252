"""One sample per column, with size-1 axes kept until the end, and vectorised scalar functions."""

from functools import reduce

sigmoid = np.vectorize(lambda z: np.exp(-np.logaddexp(0, -z)))
sigmoid_derivative = np.vectorize(lambda z: 1 / (2 + np.exp(z) + np.exp(-z)))


def as_matrices(params):
    W1, b1, w2, b2 = params
    return W1, np.reshape(b1, (-1, 1)), np.reshape(w2, (1, -1)), np.reshape(b2, (1, 1))


def forward(params, X):
    W1, b1, W2, b2 = as_matrices(params)
    A1 = sigmoid(W1 @ X.T + b1)
    return A1.T, sigmoid(W2 @ A1 + b2)[0]


def mean_squared_error(prediction, target):
    errors = np.reshape(prediction, (-1, 1)) - target[:, None]
    return (errors.T @ errors).squeeze() / len(errors)


def mlp_backprop(params, X, target):
    A1, A2 = (np.atleast_2d(part.T) for part in forward(params, X))
    dZ2 = (A2 - target) * A2 * (1 - A2) * 2 / target.size
    dZ1 = as_matrices(params)[2].T @ dZ2 * A1 * (1 - A1)
    return dZ1 @ X, dZ1.sum(1), A1 @ dZ2[0], dZ2.sum()


def gradient_step(params, X, target, learning_rate):
    steps = [-learning_rate * gradient for gradient in mlp_backprop(params, X, target)]
    return tuple(map(np.add, params, steps, strict=False))


def train_mlp(params, X, target, learning_rate, epochs):
    return reduce(
        lambda now, _: gradient_step(now, X, target, learning_rate), range(epochs), params
    )
