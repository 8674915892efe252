"""A perceptron can already add the two coordinates. What do all the points in the disc have in
common that no weighted sum shows?
"""


def disc_feature(X):
    return X.sum(axis=1)
