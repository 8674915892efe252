# ruff: noqa: F821
def mlp_backprop(params, X, target):
    layer1, output = forward(params, X)
    d_output = 2 * (output - target) * output * (1 - output)
    d_layer1 = np.outer(d_output, params[2]) * layer1 * (1 - layer1)
    grads = np.dot(X.T, d_layer1), d_layer1.sum(0), np.dot(layer1.T, d_output), d_output.sum()
    return [g / len(X) for g in grads]
