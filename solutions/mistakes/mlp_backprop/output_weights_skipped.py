"""If a hidden neuron's weight in w2 were 0, how much of the error would be its fault? How much
do you give it?
"""


def mlp_backprop(params, X, target):
    hidden, prediction = forward(params, X)
    delta2 = 2 / len(X) * (prediction - target) * prediction * (1 - prediction)
    delta1 = delta2[:, None] * hidden * (1 - hidden)
    return delta1.T @ X, delta1.sum(axis=0), delta2 @ hidden, delta2.sum()
