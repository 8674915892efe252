"""With a noise of 0.1, about one label in ten should flip. How many would in yours?"""


def flip_labels(y, draws, noise):
    return np.where(draws > noise, -y, y)
