"""Your weights never leave zero. Is a score of exactly 0 a mistake in your loop, and do you
keep the result of each update?
"""


def train_perceptron(X, y, learning_rate, epochs):
    weights, bias = np.zeros(X.shape[1]), 0.0
    for _ in range(epochs):
        for x, label in zip(X, y, strict=True):
            if label * (weights @ x + bias) < 0:
                weights = weights + learning_rate * label * x
                bias += learning_rate * label
    return weights, bias
