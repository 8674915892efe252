"""When you compute the second row's error, have the weights already moved for the first?"""


def fit_per_sample(weights, X, target, learning_rate, epochs):
    for _ in range(epochs):
        for x, error in zip(X, X @ weights - target, strict=True):
            weights = weights - learning_rate * 2 * error * x
    return weights
