"""Your output layer is right. On its way back to the hidden layer, does the error pass through
the output's sigmoid?
"""


def mlp_backprop(params, X, target):
    w2 = params[2]
    hidden, prediction = forward(params, X)
    error = 2 / len(X) * (prediction - target)
    delta2 = error * prediction * (1 - prediction)
    delta1 = np.outer(error, w2) * hidden * (1 - hidden)
    return delta1.T @ X, delta1.sum(axis=0), delta2 @ hidden, delta2.sum()
