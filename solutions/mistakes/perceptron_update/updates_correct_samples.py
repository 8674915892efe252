"""What is there to learn from a sample that is already on the right side of the line?"""


def perceptron_update(weights, bias, x, label, learning_rate):
    return weights + learning_rate * label * x, bias + learning_rate * label
