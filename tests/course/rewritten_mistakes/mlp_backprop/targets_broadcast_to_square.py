# ruff: noqa: F821
def mlp_backprop(params, X, target):
    W1, b1, w2, b2 = params
    h = sigmoid(X @ W1.T + b1)
    p = sigmoid(h @ w2.reshape(-1, 1) + b2)
    d2 = (2 / len(X) * (p - target) * p * (1 - p)).sum(axis=1)
    d1 = np.outer(d2, w2) * h * (1 - h)
    return d1.T @ X, d1.sum(axis=0), h.T @ d2, d2.sum()
