"""You add up the distances along the axes. How long is the straight line from (0, 0) to (3, 4)?"""


def euclidean_distance(a, b):
    return np.sum(np.abs(a - b))
