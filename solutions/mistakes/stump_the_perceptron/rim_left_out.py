"""Only the points at exactly the radius are wrong. Does the rim belong to the disc?"""


def disc_labels(X, radius):
    return np.where((X**2).sum(axis=1) < radius**2, -1, 1)
