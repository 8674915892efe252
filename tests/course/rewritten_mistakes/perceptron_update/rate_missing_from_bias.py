# ruff: noqa: F821
def perceptron_update(weights, bias, x, label, learning_rate):
    w = weights.copy()
    if (np.sum(w * x) + bias) * label > 0:
        return w, bias
    if label == 1:
        w += learning_rate * x
        bias += 1
    else:
        w -= learning_rate * x
        bias -= 1
    return w, bias
