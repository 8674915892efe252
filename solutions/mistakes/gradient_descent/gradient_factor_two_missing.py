"""What is the derivative of e ** 2 with respect to e?"""


def regression_gradient(weights, X, target, mean):
    return (X @ weights - target) @ X / (len(X) if mean else 1)
