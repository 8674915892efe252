# ruff: noqa: F821
def accuracy(weights, bias, X, y):
    correct = 0
    for i in range(len(y)):
        if predict(weights, bias, X[i]) == y[i]:
            correct += 1
    return correct / float(len(y)) * 100.0
