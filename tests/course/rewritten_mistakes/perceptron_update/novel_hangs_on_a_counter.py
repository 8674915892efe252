# ruff: noqa: F821
def train_perceptron(X, y, learning_rate, epochs):
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(epochs):
        i = 0
        while i < len(X):
            w, b = perceptron_update(w, b, X[i], y[i], learning_rate)
    return w, b
