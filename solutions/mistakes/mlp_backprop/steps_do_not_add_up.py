"""Your result is what a single step gives. Which parameters does your second step start from?"""


def train_mlp(params, X, target, learning_rate, epochs):
    for _ in range(epochs):
        trained = gradient_step(params, X, target, learning_rate)
    return trained
