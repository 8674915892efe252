"""You make one averaged update per epoch. How many updates can the perceptron rule make in one
epoch?
"""


def train_perceptron(X, y, learning_rate, epochs):
    weights, bias = np.zeros(X.shape[1]), 0.0
    for _ in range(epochs):
        steps = learning_rate * y * (y * (X @ weights + bias) <= 0) / len(X)
        weights, bias = weights + steps @ X, bias + steps.sum()
    return weights, bias
