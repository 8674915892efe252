"""How many neighbours vote in your function when k is 1?"""


def knn_predict(X, y, x, k):
    return majority_vote(y[k_nearest(X, x, 5)])
