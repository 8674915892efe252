"""When a grows by 1, by how much does a * b grow?"""


class Scalar(Scalar):
    def __mul__(self, other):
        return _result(self.value * other.value, (self, self.value), (other, other.value))
