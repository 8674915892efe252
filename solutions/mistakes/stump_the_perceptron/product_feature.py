"""What does your feature give at the centre, and what at (4, 0), far outside?"""


def disc_feature(X):
    return X.prod(axis=1)
