"""The nearest row says -1 and the next two say +1. What do you predict for k = 3?"""


def knn_predict(X, y, x, k):
    return y[k_nearest(X, x, k)[0]]
