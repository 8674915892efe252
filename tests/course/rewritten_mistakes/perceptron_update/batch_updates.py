# ruff: noqa: F821
def train_perceptron(X, y, learning_rate, epochs):
    w = np.zeros((X.shape[1], 1))
    b = 0
    for epoch in range(epochs):
        wrong = (X @ w + b).ravel() * y <= 0
        print(f"epoch {epoch}: {wrong.sum()} wrong")
        if not wrong.any():
            break
        w += learning_rate * (X[wrong].T @ y[wrong]).reshape(-1, 1)
        b += learning_rate * y[wrong].sum()
    return w, b
