"""Your new W1 and w2 are right. How many gradients does `mlp_backprop` give you?"""


def gradient_step(params, X, target, learning_rate):
    W1, b1, w2, b2 = params
    dW1, _, dw2, _ = mlp_backprop(params, X, target)
    return W1 - learning_rate * dW1, b1, w2 - learning_rate * dw2, b2
