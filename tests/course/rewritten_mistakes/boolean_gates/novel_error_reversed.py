# ruff: noqa: F821
def learn_gate(targets, max_epochs):
    w, b = np.zeros(2), 0.0
    for _ in range(max_epochs):
        for i, x in enumerate(GATE_INPUTS):
            error = neuron(w, b, x) - targets[i]
            w, b = w + error * x, b + error
        if [neuron(w, b, x) for x in GATE_INPUTS] == list(targets):
            return w, b
    return None
