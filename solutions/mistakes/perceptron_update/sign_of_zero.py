"""What does your function return when the score is exactly 0? Is that one of the two labels?"""


def predict(weights, bias, x):
    return np.sign(weights @ x + bias)
