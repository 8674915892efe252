# ruff: noqa: F821
def train_perceptron(X, y, learning_rate, epochs):
    w, b = np.zeros(len(X[0])), 0.0
    errors = 1
    while errors > 0:
        errors = 0
        for i in range(len(X)):
            if y[i] * (w @ X[i] + b) <= 0:
                w = w + learning_rate * y[i] * X[i]
                b = b + learning_rate * y[i]
                errors += 1
    return w, b
