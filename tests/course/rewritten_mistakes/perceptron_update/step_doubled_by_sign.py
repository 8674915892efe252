# ruff: noqa: F821
def perceptron_update(weights, bias, x, label, learning_rate):
    delta = learning_rate * (label - np.sign(x.dot(weights) + bias))
    return weights + delta * x, bias + delta
