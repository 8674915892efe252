"""Your bias is still 0 after training. What happens to the second value that an update gives?"""


def train_perceptron(X, y, learning_rate, epochs):
    weights, bias = np.zeros(X.shape[1]), 0.0
    for _ in range(epochs):
        for x, label in zip(X, y, strict=True):
            if label * (weights @ x + bias) <= 0:
                weights = weights + learning_rate * label * x

    return weights, bias
