"""In your loop, the bias moves farther when there are more features. How often should one
mistake change it?
"""


def train_perceptron(X, y, learning_rate, epochs):
    weights, bias = np.zeros(X.shape[1]), 0.0
    for _ in range(epochs):
        for x, label in zip(X, y, strict=True):
            if label * (weights @ x + bias) <= 0:
                weights = weights + learning_rate * label * x
                bias += len(x) * learning_rate * label
    return weights, bias
