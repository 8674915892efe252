"""A weight requires a gradient and an input does not. Does their product depend on the weight?"""


def _result(value, *sources):
    result = Scalar(value, all(operand.requires_grad for operand, _ in sources))
    result.sources = sources
    return result
