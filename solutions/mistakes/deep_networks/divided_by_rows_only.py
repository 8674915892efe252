"""With three outputs and n samples, how many squared errors is the loss the mean of?"""

_deep_backprop = deep_backprop


def deep_backprop(layers, X, target):
    outputs = target.shape[1]
    return [(dW * outputs, db * outputs) for dW, db in _deep_backprop(layers, X, target)]
