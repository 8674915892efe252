"""Your result is what a single pass over the rows gives. What happens to it when `epochs` is 2?"""


def train_perceptron(X, y, learning_rate, epochs):
    weights, bias = np.zeros(X.shape[1]), 0.0
    for x, label in zip(X, y, strict=True):
        weights, bias = perceptron_update(weights, bias, x, label, learning_rate)
    return weights, bias
