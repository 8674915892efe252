"""You find the columns where +1 has the larger values. Is that the only way for two ranges to
be apart?
"""


def separating_features(X, y):
    return np.flatnonzero(X[y == -1].max(axis=0) < X[y == 1].min(axis=0))
