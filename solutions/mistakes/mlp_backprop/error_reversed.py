"""When the prediction is too high, does raising it make the loss larger or smaller? What does
the sign of your error say?
"""


def mlp_backprop(params, X, target):
    w2 = params[2]
    hidden, prediction = forward(params, X)
    delta2 = 2 / len(X) * (target - prediction) * prediction * (1 - prediction)
    delta1 = np.outer(delta2, w2) * hidden * (1 - hidden)
    return delta1.T @ X, delta1.sum(axis=0), delta2 @ hidden, delta2.sum()
