def disc_feature(X):
    return [abs(a) + abs(b) for a, b in X]
