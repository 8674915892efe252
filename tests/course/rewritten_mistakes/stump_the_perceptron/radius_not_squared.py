def disc_labels(X, radius):
    return [-1 if a * a + b * b <= radius else 1 for a, b in X]
