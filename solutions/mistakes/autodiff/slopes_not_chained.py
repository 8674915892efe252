"""Each operand gets the slope of its own operation. What about the operations between that one
and the final result?
"""


class Scalar(Scalar):
    def backward(self):
        self.grad = 1.0
        for node in reversed(_operands_first(self, {})):
            for operand, slope in node.sources:
                if operand.requires_grad:
                    operand.grad += slope
