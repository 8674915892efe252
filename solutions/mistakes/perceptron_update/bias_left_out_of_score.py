"""Would your prediction change if the bias were a million? Should it?"""


def predict(weights, bias, x):
    return 1 if weights @ x > 0 else -1
