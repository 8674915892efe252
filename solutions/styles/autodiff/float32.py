"""Float32 values, ordered by when they were made, and numpy arrays of Scalars."""

import itertools

CLOCK = itertools.count()


class Scalar:
    def __init__(self, value, requires_grad=False):
        self.value, self.requires_grad = np.float32(value), np.bool_(requires_grad)
        self.grad, self.sources, self.born = np.float32(0), [], next(CLOCK)

    def made_from(self, *sources):
        self.sources = [source for source in sources if source[0].requires_grad]
        self.requires_grad = np.bool_(len(self.sources))
        return self

    def __add__(self, other):
        return Scalar(self.value + other.value).made_from((self, 1), (other, 1))

    def __sub__(self, other):
        return Scalar(self.value - other.value).made_from((self, 1), (other, -1))

    def __mul__(self, other):
        return Scalar(self.value * other.value).made_from((self, other.value), (other, self.value))

    def sigmoid(self):
        t = np.tanh(self.value / 2)
        return Scalar((1 + t) / 2).made_from((self, (1 - t * t) / 4))

    def backward(self):
        self.grad, waiting = np.float32(1), {self.born: self}
        while waiting:
            youngest = waiting.pop(max(waiting))
            for operand, slope in youngest.sources:
                operand.grad += youngest.grad * slope
                waiting[operand.born] = operand


def autodiff_gradients(params, X, target):
    wrap, squash = np.vectorize(Scalar, otypes="O"), np.vectorize(Scalar.sigmoid, otypes="O")
    W1, b1, w2, b2 = leaves = [wrap(part, True) for part in params]
    misses = squash(squash(wrap(X).dot(W1.T) + b1).dot(w2) + b2) - wrap(target)
    misses.dot(misses).backward()
    return tuple(np.vectorize(lambda leaf: leaf.grad)(part) / len(X) for part in leaves)


def backprop_gap(params, X, target, backprop=mlp_backprop):
    one, other = (
        np.concatenate(method(params, X, target), axis=None)
        for method in (autodiff_gradients, backprop)
    )
    return np.float32(np.linalg.norm(one - other, np.inf))
