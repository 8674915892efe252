def shuffle_and_split(X, y, order):
    rows = [X[i].tolist() for i in order]
    cut = int(0.8 * len(rows))
    return rows[:cut], list(y[:cut]), rows[cut:], list(y[cut:])
