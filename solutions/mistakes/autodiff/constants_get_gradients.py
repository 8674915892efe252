"""What does your `backward` do differently for a Scalar with requires_grad=False?"""


class Scalar(Scalar):
    def backward(self):
        self.grad = 1.0
        for node in reversed(_operands_first(self, {})):
            for operand, slope in node.sources:
                operand.grad += slope * node.grad
