"""In a * a, the same Scalar is reached twice. What happens to the first path's slope when the
second arrives?
"""


class Scalar(Scalar):
    def backward(self):
        self.grad = 1.0
        for node in reversed(_operands_first(self, {})):
            for operand, slope in node.sources:
                if operand.requires_grad:
                    operand.grad = slope * node.grad
