"""What if the flowers labelled +1 are the ones with the smaller values?"""


def best_threshold_accuracy(values, y):
    return max(np.mean(np.where(values > cut, 1, -1) == y) for cut in [-np.inf, *values])
