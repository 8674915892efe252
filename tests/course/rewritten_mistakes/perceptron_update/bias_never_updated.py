# ruff: noqa: F821
def perceptron_update(weights, bias, x, label, learning_rate):
    missed = label * (np.inner(weights, x) + bias) <= 0
    return weights + missed * learning_rate * label * x, bias
