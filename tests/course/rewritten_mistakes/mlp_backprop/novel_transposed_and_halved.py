# ruff: noqa: F821
def mlp_backprop(params, X, target):
    h, p = forward(params, X)
    d2 = (p - target) * p * (1 - p) / len(X)
    d1 = np.outer(d2, params[2]) * h * (1 - h)
    return X.T @ d1, d1.sum(0), d2 @ h, d2.sum()
