# ruff: noqa: F821
import copy


def gradient_step(params, X, target, learning_rate):
    W1, b1, w2, b2 = copy.deepcopy(params)
    g = mlp_backprop(params, X, target)
    W1 += g[0] * learning_rate
    b1 += g[1] * learning_rate
    w2 += g[2] * learning_rate
    b2 += g[3] * learning_rate
    return W1, b1, w2, b2
