"""A row labelled -1 lies exactly on the line. What does `predict` say about it, and do you
count it?
"""


def accuracy(weights, bias, X, y):
    return np.mean(y * (X @ weights + bias) > 0)
