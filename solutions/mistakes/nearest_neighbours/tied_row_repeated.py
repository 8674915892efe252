"""When two rows are equally far away, how does your search ever get to the second one?"""


def k_nearest(X, x, k):
    distances = [euclidean_distance(row, x) for row in X]
    return [distances.index(distance) for distance in sorted(distances)[:k]]
