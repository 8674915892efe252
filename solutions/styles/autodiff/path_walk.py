"""Plain Python: every path is walked recursively, and gradients come back as lists."""

import math


class Scalar:
    def __init__(self, value, requires_grad=False, sources=()):
        self.value, self.grad, self.sources = value, 0, sources
        self.requires_grad = requires_grad or any(source.requires_grad for source, _ in sources)

    def __add__(self, other):
        return Scalar(self.value + other.value, sources=[(self, 1), (other, 1)])

    def __sub__(self, other):
        return self + other * Scalar(-1)

    def __mul__(self, other):
        return Scalar(self.value * other.value, sources=[(self, other.value), (other, self.value)])

    def sigmoid(self):
        odds = math.exp(self.value)
        return Scalar(odds / (1 + odds), sources=[(self, odds / (1 + odds) ** 2)])

    def backward(self, along_path=1):
        if self.requires_grad:
            self.grad += along_path
            for source, slope in self.sources:
                source.backward(along_path * slope)


def nested(function, values):
    return [nested(function, v) for v in values] if np.ndim(values) else function(values)


def autodiff_gradients(params, X, target):
    W1, b1, w2, b2 = wrapped = [nested(lambda v: Scalar(v, True), part) for part in params]
    loss = Scalar(0)
    for n in range(len(X)):
        output = b2
        for i in range(len(b1)):
            z = b1[i]
            for j in range(len(X[n])):
                z = z + W1[i][j] * Scalar(X[n][j])
            output = output + w2[i] * z.sigmoid()
        miss = Scalar(target[n]) - output.sigmoid()
        loss = loss + miss * miss * Scalar(1 / len(X))
    print("loss", loss.value)
    loss.backward()
    return [nested(lambda scalar: scalar.grad, part) for part in wrapped]


def backprop_gap(params, X, target, backprop=mlp_backprop):
    automatic, by_hand, worst = (
        autodiff_gradients(params, X, target),
        backprop(params, X, target),
        0,
    )
    for part in range(4):
        for a, b in zip(np.ravel(automatic[part]), np.ravel(by_hand[part]), strict=True):
            worst = max(worst, a - b, b - a)
    return worst
