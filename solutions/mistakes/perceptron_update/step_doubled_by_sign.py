"""Your step is right on the line, and twice as long as it should be elsewhere. What is the
difference between a label and the sign of a wrong score?"""


def perceptron_update(weights, bias, x, label, learning_rate):
    step = learning_rate * (label - np.sign(weights @ x + bias))
    return weights + step * x, bias + step
