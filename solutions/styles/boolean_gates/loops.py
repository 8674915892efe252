"""Plain Python: whole-number weights in lists, a rate of 0.1, prints and early stopping."""

RATE = 0.1


def neuron(weights, bias, x):
    total = 0
    for j in range(len(x)):
        total += weights[j] * x[j]
    return int(total + bias > 0)


def and_gate():
    return [1, 1], -1


def or_gate():
    return [1, 1], 0


def nand_gate():
    return [[-1, -1], 2]


def learn_gate(targets, max_epochs):
    weights, bias = [0, 0], 0
    for _ in range(max_epochs):
        clean = True
        for row in range(4):
            x = [row // 2, row % 2]
            error = targets[row] - neuron(weights, bias, x)
            if error:
                clean = False
                weights = [weights[j] + RATE * error * x[j] for j in range(2)]
                bias += RATE * error
        if clean:
            return weights, bias
    print("gave up on", targets)


def network_output(params, x):
    hidden = []
    for i in range(len(params[0])):
        hidden.append(neuron(params[0][i], params[1][i], x))
    return neuron(params[2], params[3], hidden)


def xor_network():
    return [[1, -1], [-1, 1]], [0, 0], [1, 1], 0
