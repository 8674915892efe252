# ruff: noqa: F821
def deep_backprop(layers, X, target):
    values = [X, *deep_forward(layers, X)]
    delta = (values.pop() - target) * 2 / target.size
    grads = []
    for W, _ in layers[::-1]:
        v = values.pop()
        grads.append([delta.T.dot(v), delta.sum(0)])
        delta = delta.dot(W) * (1 - v * v)
    return grads
