# ruff: noqa: F821
def mlp_backprop(params, X, target):
    n, inputs = X.shape
    units = len(params[1])
    h, p = forward(params, X)
    dW1 = [[0.0] * inputs for _ in range(units)]
    db1, dw2, db2 = [0.0] * units, [0.0] * units, 0.0
    for s in range(n):
        d2 = 2 / n * (p[s] - target[s]) * p[s] * (1 - p[s])
        db2 += d2
        for j in range(units):
            dw2[j] += d2 * h[s][j]
            d1 = d2 * h[s][j] * (1 - h[s][j])
            db1[j] += d1
            for k in range(inputs):
                dW1[j][k] += d1 * X[s][k]
    return dW1, db1, dw2, db2
