def predict(weights, bias, x):
    score = bias
    for i in range(len(x) - 1):
        score += weights[i] * x[i]
    return 1 if score > 0 else -1
