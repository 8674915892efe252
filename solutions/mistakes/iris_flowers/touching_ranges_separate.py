"""If two flowers with different labels have the same value, can a threshold tell them apart?"""


def separating_features(X, y):
    negative, positive = X[y == -1], X[y == 1]
    rising = negative.max(axis=0) <= positive.min(axis=0)
    return np.flatnonzero(rising | (positive.max(axis=0) <= negative.min(axis=0)))
