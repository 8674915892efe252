"""Your weights are right. If the learning rate were tiny, how far would your bias still move?"""


def perceptron_update(weights, bias, x, label, learning_rate):
    if label * (weights @ x + bias) <= 0:
        return weights + learning_rate * label * x, bias + label
    return weights, bias
