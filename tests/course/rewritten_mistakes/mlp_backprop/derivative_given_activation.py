# ruff: noqa: F821
def mlp_backprop(params, X, target):
    h, out = forward(params, X)
    dW1, db1, dw2, db2 = (np.zeros(np.shape(p)) for p in params)
    for i in range(len(X)):
        d_out = 2 * (out[i] - target[i]) * sigmoid_derivative(out[i]) / len(X)
        d_h = d_out * params[2] * sigmoid_derivative(h[i])
        dW1 += np.outer(d_h, X[i])
        db1 += d_h
        dw2 += d_out * h[i]
        db2 += d_out
    return dW1, db1, dw2, db2
