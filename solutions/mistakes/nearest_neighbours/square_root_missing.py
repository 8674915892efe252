"""How far is (0, 0) from (3, 4) in a straight line, and how far by your function?"""


def euclidean_distance(a, b):
    return np.sum((a - b) ** 2)
