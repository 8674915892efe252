import numpy as np
import pytest
from geometry import in_hull, separable, squared_gap
from hypothesis import given, settings
from hypothesis import strategies as st
from measures import SPLIT, unpack
from strategies import both_labels, generators, grid, signs

from grader import as_array, assert_close

pytestmark = [pytest.mark.pure, pytest.mark.bans("sklearn")]

SIZES = [4, 5, 7, 12, 25, 40]

PLANE = np.mgrid[-4:4.5:0.5, -4:4.5:0.5].reshape(2, -1).T
REACH = np.array([abs(complex(*point)) for point in PLANE]).round(9)


@st.composite
def noisy_draws(draw):
    """(y, draws, noise) where one draw equals the noise."""
    rows, rng = draw(st.integers(3, 8)), draw(generators)
    draws = rng.integers(0, 16, rows) / 16
    return both_labels(rng, rows), draws, float(rng.choice(draws))


@st.composite
def discs(draw, each=None):
    """(X, y, radius) with points just inside the disc, on its rim and just outside it."""
    each = each or draw(st.integers(1, 3))
    radius, rng = draw(st.sampled_from([2.5, 1.5, 2.0, 3.0, 1.0, 4.0])), draw(generators)
    beyond = REACH - radius
    rings = (beyond > -1) & (beyond < 0), beyond == 0, (beyond > 0) & (beyond < 1)
    chosen = [rng.choice(np.flatnonzero(ring), each) for ring in rings]
    rows = rng.permutation(np.append(chosen, rng.integers(len(PLANE))))
    return PLANE[rows], np.where(beyond[rows] > 0, 1.0, -1.0), radius


@st.composite
def extra_features(draw):
    """(X, y, feature, epochs) where the feature tells something about the label."""
    rows, rng = draw(st.integers(5, 9)), draw(generators)
    y = both_labels(rng, rows)
    return grid(rng, rows, 2), y, y + signs(rng, rows) / 2, draw(st.integers(1, 4))


def as_data_set(X, y, rows=None):
    """A student's data set as arrays, if it follows the rules."""
    X = as_array(X, (rows, 2))
    y = as_array(y, (len(X),))
    assert 4 <= len(X) <= 40, f"A data set needs 4 to 40 points. One of yours has {len(X)}."
    assert np.all(abs(X) <= 100), "Every coordinate must lie between -100 and 100."
    assert np.all(X.round() == X), "Every coordinate must be a whole number."
    repeats = len(X) - len(set(map(tuple, X)))
    assert not repeats, "No two points of a data set may be the same."
    assert set(y.tolist()) == {-1, 1}, "Use both labels, -1 and +1, and no other."
    return X, y


def as_split(value):
    parts = unpack(value, SPLIT)
    (X_train, y_train), (X_test, y_test) = as_data_set(*parts[:2]), as_data_set(*parts[2:])
    for x in X_test:
        assert squared_gap(x, X_train), f"The test point {show(x)} is also a training point."
    return X_train, y_train, X_test, y_test


def has_line(X, y):
    return separable(X[y < 0], X[y > 0])


def lead(x, label, X, y):
    """Positive if the nearest row to x has this label, negative if not, 0 for a tie."""
    return squared_gap(x, X[y != label]) - squared_gap(x, X[y == label])


def show(point):
    return f"({point[0]:g}, {point[1]:g})"


@pytest.mark.parametrize("n", SIZES)
def test_data_it_learns(student, n):
    """A line separates the labels of your n points."""
    X, y = as_data_set(*unpack(student.separable_data(n), ("X", "y")), n)
    assert has_line(X, y), "No line separates your labels, so a perceptron would never settle."


@pytest.mark.points(2)
@pytest.mark.parametrize("n", SIZES)
def test_data_it_cannot_learn(student, n):
    """No line separates the labels of your n points."""
    X, y = as_data_set(*unpack(student.inseparable_data(n), ("X", "y")), n)
    assert not has_line(X, y), "A line separates your labels, so a perceptron would learn them."


@settings(max_examples=80)
@given(case=noisy_draws())
def test_noisy_labels(student, reference, case):
    """A label flips if its draw is below the noise level, and only then."""
    assert_close(student.flip_labels(*case), reference.flip_labels(*case))


@settings(max_examples=80)
@given(disc=discs())
def test_disc_labels(student, disc):
    """Points in the disc or on its rim get -1, and points outside get +1."""
    X, y, radius = disc
    assert_close(student.disc_labels(X, radius), y)


@pytest.mark.points(2)
@settings(max_examples=60)
@given(disc=discs(each=3))
def test_feature_fixes_the_disc(student, disc):
    """A threshold on your feature separates the disc from its outside, whatever the radius."""
    X, y, radius = disc
    feature = as_array(student.disc_feature(X), (len(X),))
    inside, outside = feature[y < 0], feature[y > 0]
    assert inside.max() < outside.min() or outside.max() < inside.min(), (
        f"With a radius of {radius:g}, your feature runs from {inside.min():g} to "
        f"{inside.max():g} in the disc, and from {outside.min():g} to {outside.max():g} "
        "outside it. The two ranges must not meet."
    )


@settings(max_examples=50)
@given(case=extra_features())
def test_feature_gain(student, reference, case):
    """One perceptron trains without the extra feature, and another with it."""
    gain = student.feature_gain(*case)
    assert_close(gain, reference.feature_gain(*case), parts=("without", "with"))


def test_knn_wins(student):
    """1-NN labels all your test points correctly, which no line can do."""
    X_train, y_train, X_test, y_test = as_split(student.knn_wins())
    for x, label in zip(X_test, y_test, strict=True):
        assert lead(x, label, X_train, y_train) > 0, (
            f"The test point {show(x)} has a training point of the other label "
            "at least as near as any of its own."
        )
    assert not has_line(X_test, y_test), "A line separates your test points: a perceptron may tie."


def test_knn_loses(student):
    """A trained perceptron labels all your test points correctly, and 1-NN at most half."""
    X_train, y_train, X_test, y_test = as_split(student.knn_loses())
    assert has_line(X_train, y_train), "No line separates the labels of your training points."
    wrong = 0
    for x, label in zip(X_test, y_test, strict=True):
        assert in_hull(x, X_train[y_train == label]), (
            f"The test point {show(x)} is outside the rubber band around the training points of "
            "its label, so a line that fits the training points could still get it wrong."
        )
        wrong += lead(x, label, X_train, y_train) < 0
    assert 2 * wrong >= len(X_test), (
        f"1-NN is wrong on only {wrong} of your {len(X_test)} test points: fewer than half."
    )
