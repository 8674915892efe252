"""Your output layer is right. When you send the error back to the hidden layer, is w2 still the
one that made the prediction?
"""


def gradient_step(params, X, target, learning_rate):
    W1, b1, w2, b2 = params
    hidden, prediction = forward(params, X)
    delta2 = 2 / len(X) * (prediction - target) * prediction * (1 - prediction)
    w2, b2 = w2 - learning_rate * delta2 @ hidden, b2 - learning_rate * delta2.sum()
    delta1 = np.outer(delta2, w2) * hidden * (1 - hidden)
    return W1 - learning_rate * delta1.T @ X, b1 - learning_rate * delta1.sum(axis=0), w2, b2
