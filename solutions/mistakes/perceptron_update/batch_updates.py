"""When the second row is scored, has your perceptron already learned from the first?"""


def train_perceptron(X, y, learning_rate, epochs):
    weights, bias = np.zeros(X.shape[1]), 0.0
    for _ in range(epochs):
        wrong = y * (X @ weights + bias) <= 0
        weights = weights + learning_rate * y[wrong] @ X[wrong]
        bias += learning_rate * y[wrong].sum()
    return weights, bias
