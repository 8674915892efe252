"""Your bias moves farther when the sample has more features. How often does one mistake change
it?
"""


def perceptron_update(weights, bias, x, label, learning_rate):
    weights = weights.copy()
    if label * (weights @ x + bias) <= 0:
        for j in range(len(x)):
            weights[j] += learning_rate * label * x[j]
            bias += learning_rate * label
    return weights, bias
