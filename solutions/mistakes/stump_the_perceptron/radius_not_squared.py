"""Is (3, 0) in a disc of radius 4? Are the two things that you compare both distances?"""


def disc_labels(X, radius):
    return np.where((X**2).sum(axis=1) <= radius, -1, 1)
