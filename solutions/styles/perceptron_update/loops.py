"""Plain Python: loops, lists, a helper, progress prints and early stopping."""

POSITIVE, NEGATIVE = 1, -1


def score_of(weights, bias, x):
    total = bias
    for j in range(len(x)):
        total += weights[j] * x[j]
    return total


def predict(weights, bias, x):
    if score_of(weights, bias, x) <= 0:
        return NEGATIVE
    return POSITIVE


def perceptron_update(weights, bias, x, label, learning_rate):
    weights = list(weights)
    if score_of(weights, bias, x) * label <= 0:
        for j in range(len(x)):
            weights[j] += x[j] * label * learning_rate
        bias += label * learning_rate
    return [weights, bias]


def train_perceptron(X, y, learning_rate, epochs):
    weights, bias = [0] * len(X[0]), 0
    for epoch in range(epochs):
        mistakes = 0
        for i in range(len(X)):
            mistakes += score_of(weights, bias, X[i]) * y[i] <= 0
            weights, bias = perceptron_update(weights, bias, X[i], y[i], learning_rate)
        print("epoch", epoch, "had", mistakes, "mistakes")
        if mistakes == 0:
            break
    return tuple(weights), bias


def accuracy(weights, bias, X, y):
    wrong = 0
    for i in range(len(X)):
        if predict(weights, bias, X[i]) != y[i]:
            wrong += 1
    return 1 - wrong / len(X)
