"""Your hidden layer is right. What keeps a prediction between 0 and 1?"""


def forward(params, X):
    W1, b1, w2, b2 = params
    hidden = sigmoid(X @ W1.T + b1)
    return hidden, hidden @ w2 + b2
