"""The standard library does the work, and results come as tuples and 0-d arrays."""

import heapq
import math
import statistics
from functools import partial

euclidean_distance = math.dist


def k_nearest(X, x, k):
    return tuple(heapq.nsmallest(k, range(len(X)), key=lambda i: euclidean_distance(X[i], x)))


def majority_vote(labels):
    return np.array(min(statistics.multimode(labels)))


def knn_predict(X, y, x, k):
    return majority_vote(map(y.item, k_nearest(X, x, k))).reshape(())


def knn_accuracy(X_train, y_train, X_test, y_test, k):
    guesses = map(partial(knn_predict, X_train, y_train, k=k), X_test)
    return statistics.fmean(label in guess for guess, label in zip(guesses, y_test, strict=True))


def compare_classifiers(X_train, y_train, X_test, y_test, k, epochs):
    training, test = (X_train, y_train), (X_test, y_test)
    by_line = accuracy(*train_perceptron(*training, 1, epochs), *test)
    return np.array(by_line), np.array(knn_accuracy(*training, *test, k))
