def step(value):
    if value > 0:
        return 0
    return 1


def neuron(weights, bias, x):
    return step((weights * x).sum() + bias)
