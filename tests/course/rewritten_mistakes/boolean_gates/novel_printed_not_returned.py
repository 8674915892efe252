def neuron(weights, bias, x):
    print(int(weights @ x + bias > 0))
