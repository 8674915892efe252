"""You return how far the nearest rows are. How would the caller find their labels from that?"""


def k_nearest(X, x, k):
    return sorted(euclidean_distance(row, x) for row in X)[:k]
