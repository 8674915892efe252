"""Could your network ever predict the number 5?"""


def deep_forward(layers, X):
    outputs = []
    for W, b in layers:
        X = np.tanh(X @ W.T + b)
        outputs.append(X)
    return outputs
