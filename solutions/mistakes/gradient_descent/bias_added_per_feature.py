"""Your bias has a larger effect when there are more features. How often should it be added to one
output?
"""


def linear_output(weights, bias, X):
    return (X * weights + bias).sum(axis=1)
