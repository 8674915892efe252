# ruff: noqa: F821
def perceptron_update(weights, bias, x, label, learning_rate):
    guess = predict(weights, bias, x)
    error = label - guess
    new_weights = []
    for i in range(len(weights)):
        new_weights.append(weights[i] + learning_rate * error * x[i])
    return new_weights, bias + learning_rate * error
