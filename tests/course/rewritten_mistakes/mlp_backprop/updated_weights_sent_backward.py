# ruff: noqa: F821
def gradient_step(params, X, target, learning_rate):
    W1, b1, w2, b2 = params
    h, p = forward(params, X)
    d2 = (p - target) * p * (1 - p) * 2 / len(X)
    w2 = w2 - learning_rate * h.T.dot(d2)
    b2 = b2 - learning_rate * np.sum(d2)
    d1 = d2[:, None] * w2[None, :] * h * (1 - h)
    W1 = W1 - learning_rate * d1.T.dot(X)
    b1 = b1 - learning_rate * np.sum(d1, 0)
    return W1, b1, w2, b2
