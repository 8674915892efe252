"""The first row is labelled -1 and scores exactly 0. Does your loop learn from it? Would
`perceptron_update`?
"""


def train_perceptron(X, y, learning_rate, epochs):
    weights, bias = np.zeros(X.shape[1]), 0.0
    for _ in range(epochs):
        for x, label in zip(X, y, strict=True):
            if predict(weights, bias, x) != label:
                weights = weights + learning_rate * label * x
                bias += learning_rate * label
    return weights, bias
