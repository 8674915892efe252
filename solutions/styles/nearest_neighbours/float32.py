"""Vectorised float32 with numpy scalars, lexsort and bincount."""


def euclidean_distance(a, b):
    return np.linalg.norm(np.float32(a) - np.float32(b), axis=-1)


def k_nearest(X, x, k):
    return np.lexsort([np.arange(len(X)), euclidean_distance(X, x)])[:k].astype(np.int32)


def majority_vote(labels):
    whole = labels.astype(int)
    return np.bincount(whole - whole.min()).argmax() + whole.min()


def knn_predict(X, y, x, k):
    return np.float32(majority_vote(y.take(k_nearest(X, x, k))))


def knn_accuracy(X_train, y_train, X_test, y_test, k):
    guesses = np.apply_along_axis(lambda x: knn_predict(X_train, y_train, x, k), 1, X_test)
    return np.equal(guesses, y_test).mean(dtype=np.float32)


def compare_classifiers(X_train, y_train, X_test, y_test, k, epochs):
    weights, bias = train_perceptron(np.float32(X_train), y_train, 1, epochs)
    by_line = np.mean((X_test @ weights + bias > 0) == (y_test > 0))
    return np.float32([by_line, knn_accuracy(X_train, y_train, X_test, y_test, k)])
