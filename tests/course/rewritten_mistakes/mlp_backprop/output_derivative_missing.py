# ruff: noqa: F821
def mlp_backprop(params, X, target):
    m = X.shape[0]
    A1, A2 = forward(params, X)
    A1 = A1.T
    dZ2 = 2 * (A2 - target).reshape(1, m)
    dW2 = dZ2 @ A1.T / m
    db2 = np.sum(dZ2, axis=1, keepdims=True) / m
    dZ1 = params[2].reshape(-1, 1) @ dZ2 * A1 * (1 - A1)
    return dZ1 @ X / m, np.sum(dZ1, axis=1, keepdims=True) / m, dW2, db2
