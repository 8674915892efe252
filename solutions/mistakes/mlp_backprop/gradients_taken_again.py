"""Your output layer is right. Had any parameter already moved when you took the gradients of
the hidden layer?
"""


def gradient_step(params, X, target, learning_rate):
    W1, b1, w2, b2 = params
    _, _, dw2, db2 = mlp_backprop(params, X, target)
    w2, b2 = w2 - learning_rate * dw2, b2 - learning_rate * db2
    dW1, db1, _, _ = mlp_backprop((W1, b1, w2, b2), X, target)
    return W1 - learning_rate * dW1, b1 - learning_rate * db1, w2, b2
