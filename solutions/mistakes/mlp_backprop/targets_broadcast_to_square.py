"""You are comparing every prediction with every target. What shape does your prediction -
target have, and what shape should it have?
"""


def mlp_backprop(params, X, target):
    w2 = params[2]
    hidden, prediction = forward(params, X)
    errors = prediction.reshape(-1, 1) - target
    delta2 = 2 / len(X) * errors.sum(axis=1) * prediction * (1 - prediction)
    delta1 = np.outer(delta2, w2) * hidden * (1 - hidden)
    return delta1.T @ X, delta1.sum(axis=0), delta2 @ hidden, delta2.sum()
