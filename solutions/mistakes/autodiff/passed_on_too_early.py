"""When an intermediate result is used twice, do you pass its grad on before it is complete? How
often does its first share get counted?
"""


class Scalar(Scalar):
    def backward(self):
        self.grad = 1.0
        _pass_on(self)


def _pass_on(node):
    for operand, slope in node.sources:
        if operand.requires_grad:
            operand.grad += slope * node.grad
            _pass_on(operand)
