"""Your steps grow with the number of rows. Which of the two losses does `fit_batch` descend?"""


def fit_batch(weights, X, target, learning_rate, epochs):
    for _ in range(epochs):
        weights = weights - learning_rate * regression_gradient(weights, X, target, False)
    return weights
