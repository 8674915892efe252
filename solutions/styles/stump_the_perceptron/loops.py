"""Plain Python lists: two clusters, XOR's corners, and the distance as the feature."""

import math

CORNERS = [[0, 0], [0, 10], [10, 0], [10, 10]]
XOR_LABELS = [-1, 1, 1, -1]


def separable_data(n):
    X, y = [], []
    for i in range(n):
        label = 1 if i < n // 2 else -1
        X.append([50 * label + i % 3, 50 * label + i // 3])
        y.append(label)
    return X, y


def inseparable_data(n):
    return CORNERS + [[20 + i, 5] for i in range(n - 4)], XOR_LABELS + [1] * (n - 4)


def flip_labels(y, draws, noise):
    noisy = list(y)
    for i in range(len(y)):
        if draws[i] < noise:
            print("flipping", i)
            noisy[i] *= -1
    return noisy


def disc_labels(X, radius):
    return [1 if distance > radius else -1 for distance in disc_feature(X)]


def disc_feature(X):
    return [math.sqrt(a * a + b * b) for a, b in X]


def feature_gain(X, y, feature, epochs):
    results = []
    for data in (X, np.array([[*X[i], feature[i]] for i in range(len(X))])):
        weights, bias = train_perceptron(data, y, 1, epochs)
        results.append(accuracy(weights, bias, data, y))
    return results


def knn_wins():
    return CORNERS, XOR_LABELS, [[a + 1, b + 1] for a, b in CORNERS], XOR_LABELS


def knn_loses():
    training = [[-100, 1], [100, 1], [0, 0], [0, -9]]
    return training, [1, 1, -1, -1], [[0, 1], [1, 1], [0, -1], [0, -2]], [1, 1, -1, -1]
