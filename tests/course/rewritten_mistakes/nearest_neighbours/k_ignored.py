# ruff: noqa: F821
def knn_predict(X, y, x, k):
    ranked = sorted(range(len(X)), key=lambda i: euclidean_distance(X[i], x))
    return majority_vote(np.array([y[i] for i in ranked]))
