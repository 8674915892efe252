"""Your result is right, but what do the caller's arrays hold afterwards? Does your step make
new arrays, or write into the old ones?
"""


def gradient_step(params, X, target, learning_rate):
    stepped = list(params)
    for index, gradient in enumerate(mlp_backprop(params, X, target)):
        stepped[index] -= learning_rate * gradient
    return tuple(stepped)
