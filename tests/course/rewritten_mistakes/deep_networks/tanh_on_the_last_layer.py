# ruff: noqa: F821
def deep_forward(layers, X):
    outputs = [X.T]
    for W, b in layers:
        outputs.append(np.tanh(W.dot(outputs[-1]) + b[:, None]))
    return [a.T for a in outputs[1:]]
