"""Should a larger bias make a neuron more likely to fire, or less? Which does it do in yours?"""


def neuron(weights, bias, x):
    return 1 if weights @ x > bias else 0
