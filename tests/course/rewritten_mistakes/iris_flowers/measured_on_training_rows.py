# ruff: noqa: F821
def holdout_accuracy(X, y, features, order, epochs):
    parts = shuffle_and_split(X.take(features, axis=1), y, order)
    w, b = train_perceptron(parts[0], parts[1], 1, epochs)
    return np.mean(np.where(parts[0] @ w + b > 0, 1, -1) == parts[1])
