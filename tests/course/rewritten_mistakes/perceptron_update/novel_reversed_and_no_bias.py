def perceptron_update(weights, bias, x, label, learning_rate):
    if label * (weights @ x + bias) <= 0:
        return weights - learning_rate * label * x, bias
    return weights, bias
