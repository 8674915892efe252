"""Your new weights are right after one epoch. What else does a layer have that can learn?"""


def train_deep(layers, X, target, learning_rate, epochs):
    for _ in range(epochs):
        pairs = zip(layers, deep_backprop(layers, X, target), strict=True)
        layers = [(W - learning_rate * dW, b) for (W, b), (dW, _) in pairs]
    return layers
