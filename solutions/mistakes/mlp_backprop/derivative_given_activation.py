"""`sigmoid_derivative` applies the sigmoid itself. Have the values that you pass it been
through one already?
"""


def mlp_backprop(params, X, target):
    w2 = params[2]
    hidden, prediction = forward(params, X)
    delta2 = 2 / len(X) * (prediction - target) * sigmoid_derivative(prediction)
    delta1 = np.outer(delta2, w2) * sigmoid_derivative(hidden)
    return delta1.T @ X, delta1.sum(axis=0), delta2 @ hidden, delta2.sum()
