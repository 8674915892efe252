"""When the last epoch is over and the outputs are still wrong, what should the caller get?"""


def learn_gate(targets, max_epochs):
    weights, bias = np.zeros(2), 0.0
    for _ in range(max_epochs):
        for x, target in zip(GATE_INPUTS, targets, strict=True):
            error = target - neuron(weights, bias, x)
            weights, bias = weights + error * x, bias + error
    return weights, bias
