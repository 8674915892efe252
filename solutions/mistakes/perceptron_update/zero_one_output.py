"""Which two labels does this exercise use, and which one belongs to a negative score?"""


def predict(weights, bias, x):
    return 1 if weights @ x + bias > 0 else 0
