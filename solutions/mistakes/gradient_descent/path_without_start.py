"""Your steps are right. How many weights are in the path after one step?"""


def descend(slope, start, learning_rate, steps):
    path = []
    for _ in range(steps):
        start = start - learning_rate * slope(start)
        path.append(start)
    return path
