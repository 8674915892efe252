"""Your list has one entry more than there are layers. Which layer produced its first entry?"""


def deep_forward(layers, X):
    outputs = [X]
    for depth, (W, b) in enumerate(layers, 1):
        z = outputs[-1] @ W.T + b
        outputs.append(z if depth == len(layers) else np.tanh(z))
    return outputs
