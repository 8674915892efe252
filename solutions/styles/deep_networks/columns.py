"""One sample per column, and a tape of closures."""

from itertools import pairwise


def run(layers, X):
    """Each layer's output, with a function that sends a slope back through that layer."""
    tape, A = [], X.T
    for number, (W, b) in enumerate(layers, 1):
        Z, last = W @ A + b.reshape(-1, 1), number == len(layers)

        def back(dA, A=A, W=W, Z=Z, last=last):
            dZ = dA if last else dA / np.cosh(Z) ** 2
            return W.T @ dZ, (dZ @ A.T, dZ.sum(axis=1))

        A = Z if last else np.tanh(Z)
        tape.append((A, back))
    return tape


def deep_forward(layers, X):
    return [A.T for A, _ in run(layers, X)]


def deep_backprop(layers, X, target):
    tape, gradients = run(layers, X), [None] * len(layers)
    dA = (tape[-1][0] - target.T) / (target.size / 2)
    while tape:
        dA, gradients[len(tape)] = tape.pop()[1](dA)
    return gradients


class Trainer:
    def __call__(self, layers, X, target, learning_rate, epochs):
        self.layers = [(W.copy(), b.copy()) for W, b in layers]
        for _ in range(epochs):
            for depth, gradients in enumerate(deep_backprop(self.layers, X, target)):
                for part, gradient in zip(self.layers[depth], gradients, strict=True):
                    part -= learning_rate * gradient
        return self.layers


train_deep = Trainer()


def random_layers(sizes, seed):
    np.random.seed(seed)
    return [(np.tanh(np.random.randn(m, n)), np.zeros(m)) for n, m in pairwise(sizes)]
