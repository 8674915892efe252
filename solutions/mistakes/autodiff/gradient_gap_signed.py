"""Would your gap notice a gradient that is wrong in the other direction?"""


def backprop_gap(params, X, target, backprop=mlp_backprop):
    pairs = zip(autodiff_gradients(params, X, target), backprop(params, X, target), strict=True)
    return max(np.max(automatic - by_hand) for automatic, by_hand in pairs)
