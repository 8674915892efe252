"""Plain Python: repeated minimum search, a dictionary of votes, and a print."""

import math


def euclidean_distance(a, b):
    total = 0
    for j in range(len(a)):
        total += (a[j] - b[j]) ** 2
    return math.sqrt(total)


def k_nearest(X, x, k):
    left, found = {i: euclidean_distance(X[i], x) for i in range(len(X))}, []
    while len(found) < k:
        found.append(min(left, key=left.get))
        del left[found[-1]]
    return found


def majority_vote(labels):
    votes = {}
    for label in labels:
        votes[int(label)] = votes.get(int(label), 0) + 1
    return min(label for label in votes if votes[label] == max(votes.values()))


def knn_predict(X, y, x, k):
    return majority_vote([y[i] for i in k_nearest(X, x, k)])


def knn_accuracy(X_train, y_train, X_test, y_test, k):
    right = 0
    for i in range(len(X_test)):
        if knn_predict(X_train, y_train, X_test[i], k) == y_test[i]:
            right += 1
    print(right, "of", len(X_test))
    return right / len(X_test)


def compare_classifiers(X_train, y_train, X_test, y_test, k, epochs):
    line = train_perceptron(X_train, y_train, 1, epochs)
    return [accuracy(*line, X_test, y_test), knn_accuracy(X_train, y_train, X_test, y_test, k)]
