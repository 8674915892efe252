# ruff: noqa: F821
def forward(params, X):
    W1, b1, w2, b2 = params
    hidden = sigmoid(W1 @ X.T + b1[:, None])
    return hidden, sigmoid(w2 @ hidden + b2)
