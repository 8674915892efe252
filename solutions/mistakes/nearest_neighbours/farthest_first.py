"""Look at the distance of the first row that you return. Is any other row nearer?"""


def k_nearest(X, x, k):
    return np.argsort([-euclidean_distance(row, x) for row in X], kind="stable")[:k]
