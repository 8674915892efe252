# ruff: noqa: F821
def gradient_step(params, X, target, learning_rate):
    new = list(params)
    grads = mlp_backprop(params, X, target)
    for i in (0, 2):
        new[i] = new[i] - learning_rate * grads[i]
    return new
