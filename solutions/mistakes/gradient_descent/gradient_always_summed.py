"""If the loss is divided by n, what happens to its gradient?"""


def regression_gradient(weights, X, target, mean):
    return 2 * (X @ weights - target) @ X
