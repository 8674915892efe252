def perceptron_update(weights, bias, x, label, learning_rate):
    if label * (weights @ x + bias) <= 0:
        for i in range(len(weights)):
            weights[i] = weights[i] + learning_rate * label * x[i]
        bias = bias + learning_rate * label
    return weights, bias
