"""A sample labelled -1 has a score of exactly 0. `predict` agrees with it, but what does the
update rule call it?
"""


def perceptron_update(weights, bias, x, label, learning_rate):
    if predict(weights, bias, x) != label:
        return weights + learning_rate * label * x, bias + learning_rate * label
    return weights, bias
