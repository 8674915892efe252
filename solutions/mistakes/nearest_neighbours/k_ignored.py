"""How many rows do you return when k is 2? And when it is 7?"""


def k_nearest(X, x, k):
    return np.argsort([euclidean_distance(row, x) for row in X], kind="stable")[:5]
