"""Would your update be any smaller if the learning rate were halved?"""


def perceptron_update(weights, bias, x, label, learning_rate):
    if label * (weights @ x + bias) <= 0:
        return weights + label * x, bias + label
    return weights, bias
