"""With a noise of 0, no label may flip. What does yours do with a draw of exactly 0?"""


def flip_labels(y, draws, noise):
    return np.where(draws <= noise, -y, y)
