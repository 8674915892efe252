# ruff: noqa: F821
def neuron(weights, bias, x):
    return np.heaviside(np.dot(weights, x) + bias, 1)
