"""What does your sigmoid give for a very large z? Should it be near 0 or near 1?"""


def sigmoid(z):
    return 1 / (1 + np.exp(z))
