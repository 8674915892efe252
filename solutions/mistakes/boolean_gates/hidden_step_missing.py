"""Does your output neuron read the hidden neurons' scores, or their outputs?"""


def network_output(params, x):
    W1, b1, w2, b2 = params
    return neuron(w2, b2, W1 @ x + b1)
