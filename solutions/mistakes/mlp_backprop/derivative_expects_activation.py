"""The slope is s * (1 - s). Is the z that you are given already s?"""


def sigmoid_derivative(z):
    return z * (1 - z)
