"""When b grows, what happens to a - b?"""


class Scalar(Scalar):
    def __sub__(self, other):
        return _result(self.value - other.value, (self, 1.0), (other, 1.0))
