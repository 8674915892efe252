"""You return the direction in which the perceptron moves. Does descent move along the gradient?"""


def perceptron_loss_gradient(weights, x, label):
    return label * x * (label * (weights @ x) <= 0)
