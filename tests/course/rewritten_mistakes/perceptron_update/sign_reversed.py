# ruff: noqa: F821
def perceptron_update(weights, bias, x, label, learning_rate):
    both = np.append(weights, bias).astype(np.float32)
    inputs = np.append(x, 1).astype(np.float32)
    if label * both.dot(inputs) <= 0:
        both -= learning_rate * label * inputs
    return both[:-1], both[-1]
