"""Draw all the points at which your feature equals 2. Do they make a circle?"""


def disc_feature(X):
    return np.abs(X).sum(axis=1)
