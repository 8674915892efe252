"""Plain Python: one sample at a time through nested lists, with prints."""

import math
import random


def deep_forward(layers, X):
    outputs = []
    for depth, (W, b) in enumerate(layers):
        X = [[b[i] + sum(W[i][j] * v[j] for j in range(len(v))) for i in range(len(b))] for v in X]
        if depth < len(layers) - 1:
            X = [[math.tanh(z) for z in row] for row in X]
        outputs.append(X)
    return outputs


def deep_backprop(layers, X, target):
    signals = [X, *deep_forward(layers, X)]
    gradients = [[[[0] * len(row) for row in W], [0] * len(b)] for W, b in layers]
    for n, wanted in enumerate(target):
        delta = [2 * (p - t) / np.size(target) for p, t in zip(signals[-1][n], wanted, strict=True)]
        for depth in range(len(layers) - 1, -1, -1):
            v, (dW, db) = signals[depth][n], gradients[depth]
            earlier = [0] * len(v)
            for i in range(len(delta)):
                db[i] += delta[i]
                for j in range(len(v)):
                    dW[i][j] += delta[i] * v[j]
                    earlier[j] += delta[i] * layers[depth][0][i][j] * (1 - v[j] * v[j])
            delta = earlier
    return gradients


def train_deep(layers, X, target, learning_rate, epochs):
    layers = [[W.tolist(), b.tolist()] for W, b in layers]
    for epoch in range(epochs):
        print("epoch", epoch)
        for (W, b), (dW, db) in zip(layers, deep_backprop(layers, X, target), strict=True):
            for i in range(len(b)):
                b[i] -= learning_rate * db[i]
                for j in range(len(W[i])):
                    W[i][j] -= learning_rate * dW[i][j]
    return layers


def random_layers(sizes, seed):
    random.seed(seed)
    layers = []
    for depth in range(1, len(sizes)):
        W = [[random.uniform(-1, 1) for _ in range(sizes[depth - 1])] for _ in range(sizes[depth])]
        layers.append([W, [0] * sizes[depth]])
    return layers
