"""Print the loss after each epoch. Which way does it go, and which way does `gradient_step`
take it?
"""


def train_mlp(params, X, target, learning_rate, epochs):
    for _ in range(epochs):
        params = gradient_step(params, X, target, -learning_rate)
    return params
