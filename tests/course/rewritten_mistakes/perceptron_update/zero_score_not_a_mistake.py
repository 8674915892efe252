def perceptron_update(weights, bias, x, label, learning_rate):
    total = bias
    for i in range(len(x)):
        total += weights[i] * x[i]
    wrong = (label == 1 and total < 0) or (label == -1 and total > 0)
    if not wrong:
        return list(weights), bias
    new = [weights[i] + learning_rate * label * x[i] for i in range(len(x))]
    return new, bias + learning_rate * label
