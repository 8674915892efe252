# ruff: noqa: F821
def mlp_backprop(params, X, target):
    h, p = forward(params, X)
    d2 = 2 * (p - target) * p * (1 - p) / len(X)
    d1 = np.outer(d2, params[2]) * (1 - h**2)
    return d1.T @ X, d1.sum(0), d2 @ h, d2.sum()
