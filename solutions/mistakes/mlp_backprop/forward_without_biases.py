"""Would your network's outputs change if b1 or b2 did?"""


def forward(params, X):
    W1, _, w2, _ = params
    hidden = sigmoid(X @ W1.T)
    return hidden, sigmoid(hidden @ w2)
