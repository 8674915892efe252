# ruff: noqa: F821
def learn_gate(targets, max_epochs):
    w, b = np.zeros(2), 0
    for _ in range(max_epochs):
        for i in range(4):
            error = targets[i] - neuron(w, b, GATE_INPUTS[i])
            w += error * GATE_INPUTS[i]
            b += error
    return w, b
