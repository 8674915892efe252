"""A gradient points the way in which the loss grows. Which way do you want to go?"""


def gradient_step(params, X, target, learning_rate):
    pairs = zip(params, mlp_backprop(params, X, target), strict=True)
    return tuple(value + learning_rate * gradient for value, gradient in pairs)
