"""Your result is right, but what do the caller's weights hold afterwards? Does your update make
a new array, or write into the old one?
"""


def perceptron_update(weights, bias, x, label, learning_rate):
    if label * (weights @ x + bias) <= 0:
        weights += learning_rate * label * x
        bias += learning_rate * label
    return weights, bias
