# ruff: noqa: F821
def descend(slope, start, learning_rate, steps):
    path = np.empty(steps)
    for i in range(steps):
        start -= learning_rate * slope(start)
        path[i] = start
    return path
