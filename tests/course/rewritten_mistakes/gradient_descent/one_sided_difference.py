def numerical_gradient(f, point, h):
    here = f(point)
    slopes = []
    for j in range(len(point)):
        moved = point.copy()
        moved[j] += h
        slopes.append((f(moved) - here) / h)
    return slopes
