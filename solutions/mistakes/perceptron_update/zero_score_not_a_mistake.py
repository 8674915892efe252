"""Training starts from zeros, where every score is 0. Would your rule ever make a first update?"""


def perceptron_update(weights, bias, x, label, learning_rate):
    if label * (weights @ x + bias) < 0:
        return weights + learning_rate * label * x, bias + learning_rate * label
    return weights, bias
