"""Plain Python: loops and lists, with a print."""

TRAINING_SHARE = 0.8


def keep_two_classes(X, species, first, second):
    rows, labels = [], []
    for i in range(len(X)):
        if species[i] in (first, second):
            rows.append(list(X[i]))
            labels.append([first, second].index(species[i]))
    return rows, labels


def to_signed_labels(labels):
    return [1 if label else -1 for label in labels]


def shuffle_and_split(X, y, order):
    parts = [[], [], [], []]
    for place, row in enumerate(order):
        side = 0 if place < int(TRAINING_SHARE * len(order)) else 2
        parts[side].append(X[row])
        parts[side + 1].append(y[row])
    return parts


def holdout_accuracy(X, y, features, order, epochs):
    chosen = [[row[j] for j in features] for row in X]
    parts = [np.array(part) for part in shuffle_and_split(chosen, y, order)]
    weights, bias = train_perceptron(parts[0], parts[1], 1, epochs)
    print("learned", weights, bias)
    return accuracy(weights, bias, parts[2], parts[3])


def accuracy_range(X, y, features, orders, epochs):
    lowest, highest = 1, 0
    for order in orders:
        result = holdout_accuracy(X, y, features, order, epochs)
        lowest, highest = min(lowest, result), max(highest, result)
    return [lowest, highest]


def best_threshold_accuracy(values, y):
    best = 0
    for cut in values:
        for upper in (-1, 1):
            right = 0
            for i in range(len(y)):
                right += y[i] == (upper if values[i] >= cut else -upper)
            best = max(best, right)
    return best / len(y)


def separating_features(X, y):
    return [j for j in range(len(X[0])) if best_threshold_accuracy([x[j] for x in X], y) == 1]
