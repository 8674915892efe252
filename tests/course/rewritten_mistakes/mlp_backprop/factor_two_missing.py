# ruff: noqa: F821
def mlp_backprop(params, X, target):
    h, p = (a.astype(np.float32) for a in forward(params, X))
    d2 = (p - target.astype(np.float32)) * p * (1 - p)
    d1 = d2[:, None] * params[2].astype(np.float32) * h * (1 - h)
    dW1 = (d1[:, :, None] * X[:, None, :]).mean(axis=0)
    return dW1, d1.mean(axis=0), (d2[:, None] * h).mean(axis=0), d2.mean()
