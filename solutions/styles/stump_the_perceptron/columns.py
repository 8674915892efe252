"""Points on a parabola stacked from columns, built by partials."""

from functools import partial


def on_a_parabola(label_rule, n):
    steps = np.arange(n)[:, None]
    return np.hstack([steps, steps**2 // 16]), np.where(label_rule(steps.ravel()), 1, -1)


separable_data = partial(on_a_parabola, lambda steps: steps > 1)
inseparable_data = partial(on_a_parabola, lambda steps: steps == 1)
flip_labels = np.vectorize(lambda label, draw, noise: label if draw >= noise else -label)


def disc_feature(X):
    return np.square(X) @ -np.ones(2)


def disc_labels(X, radius):
    return -np.copysign(1, disc_feature(X) + radius * radius)


def fitted_accuracy(y, epochs, *columns):
    data = np.hstack(columns)
    return np.array(accuracy(*train_perceptron(data, y, 1, epochs), data, y))


def feature_gain(X, y, feature, epochs):
    measure = partial(fitted_accuracy, y, epochs, X)
    return measure(), measure(feature[:, None])


def knn_wins():
    X, y = inseparable_data(4)
    return 3 * X, y, 3 * X - 1, y


def knn_loses():
    sides = np.array([[-1], [1], [-1], [1], [-1], [1]])
    heights = np.arange(-50, 70, 20)[:, None]
    X_test = np.hstack([-sides, heights + 1])[1:-1]
    return np.hstack([sides, heights]), sides.ravel(), X_test, X_test[:, 0]
