"""Your result is right, but where are the clean labels afterwards? Did you write into `y`?"""


def flip_labels(y, draws, noise):
    y[draws < noise] *= -1
    return y
