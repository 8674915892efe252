"""Your training continues until no mistake is left. If no line fits the data, what makes it
stop?"""


def train_perceptron(X, y, learning_rate, epochs):
    weights, bias = np.zeros(X.shape[1]), 0.0
    while np.any(y * (X @ weights + bias) <= 0):
        for x, label in zip(X, y, strict=True):
            weights, bias = perceptron_update(weights, bias, x, label, learning_rate)
    return weights, bias
