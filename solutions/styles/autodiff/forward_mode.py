"""Each Scalar carries its slopes with respect to all the inputs, so nothing is walked backward."""

from collections import defaultdict


class Scalar:
    def __init__(self, value, requires_grad=False):
        self.value, self.grad = np.array(value), np.array(0.0)
        self.slopes = defaultdict(float, {self: 1.0} if requires_grad else {})

    @property
    def requires_grad(self):
        return bool(self.slopes)

    def combine(self, other, value, mine, theirs):
        result = Scalar(value)
        for operand, factor in ((self, mine), (other, theirs)):
            for leaf, slope in operand.slopes.items():
                result.slopes[leaf] += factor * slope
        return result

    def __add__(self, other):
        return self.combine(other, self.value + other.value, 1, 1)

    def __sub__(self, other):
        return self.combine(other, self.value - other.value, 1, -1)

    def __mul__(self, other):
        return self.combine(other, self.value * other.value, other.value, self.value)

    def sigmoid(self):
        s = np.exp(-np.logaddexp(0, -self.value))
        return self.combine(self, s, s, -s * s)

    def backward(self):
        for leaf, slope in self.slopes.items():
            leaf.grad = np.array(slope)


def layer(rows, inputs):
    return [np.dot(row, [*inputs, Scalar(1)]).sigmoid() for row in rows]


def autodiff_gradients(params, X, target):
    folded = np.column_stack(params[:2]), [np.append(*params[2:])]
    first, second = ([[Scalar(v, True) for v in row] for row in rows] for rows in folded)
    outputs = [layer(second, layer(first, [*map(Scalar, x)]))[0] for x in X]
    misses = np.subtract(outputs, [*map(Scalar, target)])
    (np.dot(misses, misses) * Scalar(1 / len(X))).backward()
    G1, G2 = (np.array([[leaf.grad for leaf in row] for row in rows]) for rows in (first, second))
    return G1[:, :-1], G1[:, -1], G2[0, :-1], G2[0, -1]


def backprop_gap(params, X, target, backprop=mlp_backprop):
    pairs = zip(autodiff_gradients(params, X, target), backprop(params, X, target), strict=True)
    return np.array(max(abs(np.ravel(a) - np.ravel(b)).max() for a, b in pairs))
