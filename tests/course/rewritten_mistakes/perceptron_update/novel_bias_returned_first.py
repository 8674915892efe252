def perceptron_update(weights, bias, x, label, learning_rate):
    step = learning_rate * label if label * (weights @ x + bias) <= 0 else 0
    return bias + step, weights + step * x
