# ruff: noqa: F821
def perceptron_update(weights, bias, x, label, learning_rate):
    result = weights.tolist()
    if label * (np.dot(x, weights) + bias) <= 0:
        for j, value in enumerate(x):
            result[j] += learning_rate * label * value
            bias += learning_rate * label
    return np.array(result), bias
