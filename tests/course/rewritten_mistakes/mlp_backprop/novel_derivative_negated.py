# ruff: noqa: F821
def sigmoid_derivative(z):
    return sigmoid(z) * (sigmoid(z) - 1)
