"""The slopes of the sigmoid and of tanh are written in terms of a. Is the z that you are given
already a?
"""


def activation_slope(name, z):
    return {"step": 0 * z, "sigmoid": z * (1 - z), "tanh": 1 - z**2, "relu": z > 0}[name]
