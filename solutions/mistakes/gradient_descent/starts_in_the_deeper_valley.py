"""Compute the loss at w = -1 and at w = 1. Which valley is the higher one?"""


def trapped_start(tilt):
    return -np.sign(tilt)
