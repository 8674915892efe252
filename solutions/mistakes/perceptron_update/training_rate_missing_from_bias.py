"""In your loop, the bias moves by 1 whatever the learning rate. How far does
`perceptron_update` move it?
"""


def train_perceptron(X, y, learning_rate, epochs):
    weights, bias = np.zeros(X.shape[1]), 0.0
    for _ in range(epochs):
        for x, label in zip(X, y, strict=True):
            if label * (weights @ x + bias) <= 0:
                weights = weights + learning_rate * label * x
                bias += label
    return weights, bias
