"""Where the slope is positive, is the loss lower to the left or to the right?"""


def descend(slope, start, learning_rate, steps):
    path = [start]
    for _ in range(steps):
        path.append(path[-1] + learning_rate * slope(path[-1]))
    return path
