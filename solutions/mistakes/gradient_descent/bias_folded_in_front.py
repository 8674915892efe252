"""Your products are right, but at which end does this exercise put the bias?"""


def fold_bias(weights, bias, X):
    return np.append(bias, weights), np.column_stack([np.ones(len(X)), X])
