"""The numbers in your dW1 are right. Does one row of W1 belong to an input, or to a hidden
neuron?
"""


def mlp_backprop(params, X, target):
    w2 = params[2]
    hidden, prediction = forward(params, X)
    delta2 = 2 / len(X) * (prediction - target) * prediction * (1 - prediction)
    delta1 = np.outer(delta2, w2) * hidden * (1 - hidden)
    return X.T @ delta1, delta1.sum(axis=0), delta2 @ hidden, delta2.sum()
