"""What should the accuracy be when every test row is right?"""


def knn_accuracy(X_train, y_train, X_test, y_test, k):
    return 100 * np.mean([knn_predict(X_train, y_train, x, k) for x in X_test] == y_test)
