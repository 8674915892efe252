"""Your sigmoid is always above 1. Which part of the formula does Python divide by?"""


def sigmoid(z):
    return 1 / 1 + np.exp(-z)
