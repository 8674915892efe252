"""Your step points the right way but is twice as long as it should be. With labels of -1 and +1,
how large is the difference between a label and a wrong guess?"""


def perceptron_update(weights, bias, x, label, learning_rate):
    error = label - predict(weights, bias, x)
    return weights + learning_rate * error * x, bias + learning_rate * error
