"""ReLU has a corner at 0. Which slope does this exercise choose there?"""

_activation_slope = activation_slope


def activation_slope(name, z):
    return z >= 0 if name == "relu" else _activation_slope(name, z)
