"""The perceptron's labels were -1 and +1. Which two values does a logic gate use?"""


def neuron(weights, bias, x):
    return 1 if weights @ x + bias > 0 else -1
