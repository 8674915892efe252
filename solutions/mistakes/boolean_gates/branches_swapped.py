"""Every one of your outputs is the opposite of the right one. For which scores should a neuron
fire?
"""


def neuron(weights, bias, x):
    return 0 if weights @ x + bias > 0 else 1
