"""Your rows come out one species after the other. In what order did they come in?"""


def keep_two_classes(X, species, first, second):
    rows = np.append(np.flatnonzero(species == first), np.flatnonzero(species == second))
    return X[rows], species[rows] == second
