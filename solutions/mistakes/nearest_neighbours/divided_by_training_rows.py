"""You count the right test rows. Out of how many?"""


def knn_accuracy(X_train, y_train, X_test, y_test, k):
    return np.sum([knn_predict(X_train, y_train, x, k) for x in X_test] == y_test) / len(X_train)
