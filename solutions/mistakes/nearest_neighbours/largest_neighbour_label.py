"""You find the right neighbours. If their labels are 0, 0 and 1, which one has won the vote?"""


def knn_predict(X, y, x, k):
    return y[k_nearest(X, x, k)].max()
