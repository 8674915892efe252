# ruff: noqa: F821
def k_nearest(X, x, k):
    distances = [euclidean_distance(row, x) for row in X]
    return [distances.index(d) for d in sorted(distances)[:k]]
