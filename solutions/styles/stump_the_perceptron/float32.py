"""Random float32 points, a ring around a centre, and a feature that falls with distance."""


def scattered(n):
    cells = np.random.choice(20 * 20, n, replace=False)
    return np.float32(np.c_[np.divmod(cells, 20)] + 10)


def separable_data(n):
    y = np.float32((-1) ** np.arange(n))
    return scattered(n) * y[:, None], y


def ring(n, radius):
    turns = np.exp(2j * np.pi * np.arange(n) / n)
    return np.float32(np.round(radius * np.c_[turns.real, turns.imag]))


def inseparable_data(n):
    X = np.r_[np.zeros((1, 2), np.float32), ring(n - 1, 90)]
    return X, disc_labels(X, 1)


def flip_labels(y, draws, noise):
    return np.float32(y * (1 - 2 * (draws < noise)))


def disc_labels(X, radius):
    return 2 * np.float32(np.linalg.norm(np.float32(X), axis=1) > radius) - 1


def disc_feature(X):
    return np.exp(-np.einsum("ij,ij->i", np.float32(X), np.float32(X)))


def feature_gain(X, y, feature, epochs):
    wide = np.float32(np.c_[feature, X])
    views = wide[:, 1:], wide
    return np.float32([accuracy(*train_perceptron(v, y, 1, epochs), v, y) for v in views])


def knn_wins():
    X_train, X_test = np.r_[ring(8, 10), ring(30, 60)], np.r_[ring(5, 5), ring(9, 70)]
    return X_train, disc_labels(X_train, 30), X_test, disc_labels(X_test, 30)


def knn_loses():
    X_train = np.float32([[-90, 2], [90, 2], [0, 90], [0, -2], [9, -9], [-9, -9]])
    X_test = np.float32([[0, 3], [1, 4], [-2, 5], [0, -5]])
    return X_train, np.sign(X_train[:, 1]), X_test, np.sign(X_test[:, 1])
