# ruff: noqa: F821
def backward(self, upstream=1.0):
    if self.requires_grad:
        self.grad = upstream
    for operand, slope in self.sources:
        operand.backward(upstream * slope)


Scalar.backward = backward
