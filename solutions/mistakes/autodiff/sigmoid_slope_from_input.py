"""The sigmoid's slope is s * (1 - s). Is s the operand's value, or the result's?"""


class Scalar(Scalar):
    def sigmoid(self):
        return _result(1 / (1 + np.exp(-self.value)), (self, self.value * (1 - self.value)))
