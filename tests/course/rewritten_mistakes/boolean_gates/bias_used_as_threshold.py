def neuron(weights, bias, x):
    total = 0
    for i in range(len(x)):
        total += weights[i] * x[i]
    return total > bias
