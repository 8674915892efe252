# ruff: noqa: F821
def train_perceptron(X, y, learning_rate, epochs):
    w = [0.0] * X.shape[1]
    b = 0.0
    for _ in range(epochs):
        for n in range(len(y)):
            if predict(np.array(w), b, X[n]) != y[n]:
                for j in range(len(w)):
                    w[j] += learning_rate * y[n] * X[n, j]
                b += learning_rate * y[n]
    return w, b
