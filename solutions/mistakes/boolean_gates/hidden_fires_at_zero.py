"""What does one of your hidden neurons give when its score is exactly 0? What does `neuron`
give?
"""


def network_output(params, x):
    W1, b1, w2, b2 = params
    return neuron(w2, b2, W1 @ x + b1 >= 0)
