"""You kept the right rows. If the two species are 1 and 2, which labels should they get?"""


def keep_two_classes(X, species, first, second):
    keep = np.isin(species, [first, second])
    return X[keep], species[keep]
