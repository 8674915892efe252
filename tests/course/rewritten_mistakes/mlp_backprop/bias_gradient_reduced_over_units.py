# ruff: noqa: F821
def mlp_backprop(params, X, target):
    h, p = forward(params, X)
    d2 = 2 * (p - target) * (p - p**2) / p.size
    d1 = np.array([d * params[2] for d in d2]) * (h - h**2)
    return np.dot(d1.T, X), [sum(row) for row in d1], np.dot(d2, h), float(sum(d2))
