"""Your neuron is right except at its threshold. What should a score of exactly 0 give?"""


def neuron(weights, bias, x):
    return 1 if weights @ x + bias >= 0 else 0
