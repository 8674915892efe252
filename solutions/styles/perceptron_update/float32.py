"""Branch-free float32, with the bias as one more weight, numpy scalars and a warning."""

import warnings


def folded(weights, bias):
    return np.append(weights, bias).astype(np.float32)


def predict(weights, bias, x):
    return np.int8(2 * (folded(weights, bias) @ folded(x, 1) > 0) - 1)


def perceptron_update(weights, bias, x, label, learning_rate):
    w, signed = folded(weights, bias), folded(x, 1) * np.float32(label)
    w += (w @ signed <= 0) * np.float32(learning_rate) * signed
    return w[:-1], w[-1]


def train_perceptron(X, y, learning_rate, epochs):
    warnings.warn("training may not converge", stacklevel=1)
    signed = (np.c_[X, np.ones(len(X))] * y[:, None]).astype(np.float32)
    w = np.zeros(signed.shape[1], np.float32)
    for row in np.tile(signed, (epochs, 1)):
        w += (w @ row <= 0) * row
    # From zeros, the learning rate only scales the result.
    w *= np.float32(learning_rate)
    return w[:-1], w[-1]


def accuracy(weights, bias, X, y):
    return np.mean((X @ weights + bias > 0) == (y > 0), dtype=np.float32)
