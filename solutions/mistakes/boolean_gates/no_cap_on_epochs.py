"""You learn the gates that can be learned. For XOR the mistakes never end, so what makes your
loop stop?
"""


def learn_gate(targets, max_epochs):
    weights, bias = np.zeros(2), 0.0
    while [neuron(weights, bias, x) for x in GATE_INPUTS] != list(targets):
        for x, target in zip(GATE_INPUTS, targets, strict=True):
            error = target - neuron(weights, bias, x)
            weights, bias = weights + error * x, bias + error
    return weights, bias
