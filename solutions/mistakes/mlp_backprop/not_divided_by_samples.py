"""Your gradients grow with the number of samples. Is the loss a sum or a mean?"""


def mlp_backprop(params, X, target):
    w2 = params[2]
    hidden, prediction = forward(params, X)
    delta2 = 2 * (prediction - target) * prediction * (1 - prediction)
    delta1 = np.outer(delta2, w2) * hidden * (1 - hidden)
    return delta1.T @ X, delta1.sum(axis=0), delta2 @ hidden, delta2.sum()
