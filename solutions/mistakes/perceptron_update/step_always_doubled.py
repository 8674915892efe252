"""Every step of yours is twice as long as it should be. Which factor in your update is 2 or -2,
where the rule has only the label?"""


def perceptron_update(weights, bias, x, label, learning_rate):
    guess = -label if label * (weights @ x + bias) <= 0 else label
    step = learning_rate * (label - guess)
    return weights + step * x, bias + step
