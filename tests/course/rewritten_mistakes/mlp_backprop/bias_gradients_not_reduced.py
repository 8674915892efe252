# ruff: noqa: F821
def mlp_backprop(params, X, target):
    h, p = forward(params, X)
    p, t = p.reshape(-1, 1), target.reshape(-1, 1)
    delta2 = 2 / len(X) * (p - t) * p * (1 - p)
    delta1 = delta2 @ params[2].reshape(1, -1) * h * (1 - h)
    print(delta1.shape, delta2.shape)
    return delta1.T @ X, delta1, h.T @ delta2, delta2
