"""Compute the sample's score again after your update. Has it moved toward its label, or away?"""


def perceptron_update(weights, bias, x, label, learning_rate):
    if label * (weights @ x + bias) <= 0:
        return weights - learning_rate * label * x, bias - learning_rate * label
    return weights, bias
