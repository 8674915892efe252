# ruff: noqa: F821
def train_perceptron(X, y, learning_rate, epochs):
    state = np.zeros(X.shape[1]), 0
    for _ in range(epochs):
        for i, row in enumerate(X):
            state = perceptron_update(*state, row, y[i], learning_rate)
        return state
