# ruff: noqa: F821
def one_sample(params, x, t):
    W1, b1, w2, b2 = params
    z1 = W1 @ x + b1
    z2 = w2 @ sigmoid(z1) + b2
    d2 = 2 * (sigmoid(z2) - t) * sigmoid_derivative(z2)
    d1 = d2 * w2 * sigmoid_derivative(z1)
    return np.outer(d1, x), d1, d2 * sigmoid(z1), d2


def mlp_backprop(params, X, target):
    each = [one_sample(params, X[i], target[i]) for i in range(len(X))]
    return tuple(sum(g[k] for g in each) for k in range(4))
