"""Your labels are right except on the line itself. Which label does a score of exactly 0 get?"""


def predict(weights, bias, x):
    return 1 if weights @ x + bias >= 0 else -1
