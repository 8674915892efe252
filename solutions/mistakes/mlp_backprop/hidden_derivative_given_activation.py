"""Your output layer is right. For the hidden layer, do you take the slope at the value before
the sigmoid, or after it?
"""


def mlp_backprop(params, X, target):
    w2 = params[2]
    hidden, prediction = forward(params, X)
    delta2 = 2 / len(X) * (prediction - target) * prediction * (1 - prediction)
    delta1 = np.outer(delta2, w2) * sigmoid_derivative(hidden)
    return delta1.T @ X, delta1.sum(axis=0), delta2 @ hidden, delta2.sum()
