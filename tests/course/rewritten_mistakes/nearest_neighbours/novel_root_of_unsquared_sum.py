# ruff: noqa: F821
def euclidean_distance(a, b):
    return np.sqrt(np.sum(a - b))
