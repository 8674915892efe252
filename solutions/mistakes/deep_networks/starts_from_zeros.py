"""If two neurons start with the same weights, what could ever make their gradients differ?"""


def random_layers(sizes, seed):
    shapes = zip(sizes[1:], sizes, strict=False)
    return [(np.zeros(shape), np.zeros(shape[0])) for shape in shapes]
