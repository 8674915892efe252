"""Your db1 has a row for each sample. How many biases does one hidden neuron have?"""


def mlp_backprop(params, X, target):
    w2 = params[2]
    hidden, prediction = forward(params, X)
    delta2 = 2 / len(X) * (prediction - target) * prediction * (1 - prediction)
    delta1 = np.outer(delta2, w2) * hidden * (1 - hidden)
    return delta1.T @ X, delta1, delta2 @ hidden, delta2.sum()
