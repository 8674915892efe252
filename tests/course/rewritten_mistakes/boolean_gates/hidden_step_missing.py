# ruff: noqa: F821
def network_output(params, x):
    hidden = np.dot(params[0], x) + params[1]
    return 1 if np.dot(params[2], hidden) + params[3] > 0 else 0
