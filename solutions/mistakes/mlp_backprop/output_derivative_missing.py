"""What lies between z2 and the prediction, and where is its slope in your chain?"""


def mlp_backprop(params, X, target):
    w2 = params[2]
    hidden, prediction = forward(params, X)
    delta2 = 2 / len(X) * (prediction - target)
    delta1 = np.outer(delta2, w2) * hidden * (1 - hidden)
    return delta1.T @ X, delta1.sum(axis=0), delta2 @ hidden, delta2.sum()
