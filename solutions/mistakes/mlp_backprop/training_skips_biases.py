"""Compare b1 and b2 before and after your training. Which of the four parameters should learn?"""


def train_mlp(params, X, target, learning_rate, epochs):
    W1, b1, w2, b2 = params
    for _ in range(epochs):
        W1, _, w2, _ = gradient_step((W1, b1, w2, b2), X, target, learning_rate)
    return W1, b1, w2, b2
