# ruff: noqa: F821
def train_perceptron(X, y, learning_rate, epochs):
    w, b = np.ones(X.shape[1]), 0.0
    for _ in range(epochs):
        for i in range(len(X)):
            w, b = perceptron_update(w, b, X[i], y[i], learning_rate)
    return w, b
