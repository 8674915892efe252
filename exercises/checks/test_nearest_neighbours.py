import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from strategies import both_labels, generators, grid, signs
from tables import SETOSA_VERSICOLOR

from grader import assert_close

pytestmark = [pytest.mark.pure, pytest.mark.bans("sklearn")]

LABELS = np.array([-3.0, -1.0, 0.0, 1.0, 2.0, 5.0])

FLOWERS, SPECIES = SETOSA_VERSICOLOR
HELD_OUT = np.arange(100) % 5 == 0
IRIS_SPLIT = FLOWERS[~HELD_OUT], SPECIES[~HELD_OUT], FLOWERS[HELD_OUT], SPECIES[HELD_OUT]


def untied_points(rng, rows, queries):
    """Points and queries with no ties in distance, which rounding could break either way."""
    features = rng.integers(2, 4)
    while True:
        X, asked = (grid(rng, count, features, limit=8) for count in (rows, queries))
        if all(len(set(np.square(X - x).sum(axis=1))) == rows for x in asked):
            return X, asked


@st.composite
def point_pairs(draw):
    features, rng = draw(st.integers(2, 5)), draw(generators)
    return grid(rng, features), grid(rng, features)


@st.composite
def searches(draw):
    rows, rng = draw(st.integers(4, 9)), draw(generators)
    X, [x] = untied_points(rng, rows, 1)
    return X, x, int(rng.integers(1, rows + 1))


@st.composite
def tied_searches(draw):
    """Rows that mirror each other around x, so that any formula finds them equally far."""
    rows, rng = draw(st.sampled_from([4, 5, 6, 8, 24])), draw(generators)
    x, offsets = grid(rng, 2), np.array([[0.5, 1.0], [2.0, 1.5], [1.0, 3.0]])
    X = x + rng.choice(offsets, rows) * signs(rng, rows, 2)
    return X, x, int(rng.integers(2, rows))


@st.composite
def ballots(draw, counts):
    """Labels in any order, where some label occurs as often as each number in `counts`."""
    votes, rng = draw(st.sampled_from(counts)), draw(generators)
    return rng.permutation(np.repeat(rng.choice(LABELS, len(votes), replace=False), votes))


@st.composite
def queries(draw):
    rows, rng = draw(st.integers(6, 9)), draw(generators)
    X, [x] = untied_points(rng, rows, 1)
    return X, rng.choice(LABELS[1:4], rows), x, int(rng.integers(1, 6))


@st.composite
def splits(draw):
    """(X_train, y_train, X_test, y_test, k)"""
    rows, tests, rng = draw(st.integers(6, 8)), draw(st.integers(3, 5)), draw(generators)
    X_train, X_test = untied_points(rng, rows, tests)
    return X_train, both_labels(rng, rows), X_test, signs(rng, tests), int(rng.choice([1, 3, 5]))


@given(case=point_pairs())
def test_distance(student, reference, case):
    """The distance is the square root of the summed squared differences."""
    assert_close(student.euclidean_distance(*case), reference.euclidean_distance(*case))


@given(case=searches())
def test_k_nearest(student, reference, case):
    """The answer is the row numbers of the k nearest rows, nearest first."""
    assert_close(student.k_nearest(*case), reference.k_nearest(*case))


@settings(max_examples=60)
@given(case=tied_searches())
def test_equal_distances(student, reference, case):
    """Of rows at the same distance, the one with the lower number comes first."""
    assert_close(student.k_nearest(*case), reference.k_nearest(*case))


@given(labels=ballots([(2, 1), (3, 2), (2, 1, 1), (3, 2, 2), (3, 1, 2, 1), (1,)]))
def test_vote(student, reference, labels):
    """The label with the most votes wins."""
    assert_close(student.majority_vote(labels), reference.majority_vote(labels))


@settings(max_examples=60)
@given(labels=ballots([(1, 1), (2, 2), (2, 2, 1), (2, 2, 2, 1)]))
def test_tied_vote(student, reference, labels):
    """Of the labels that share the most votes, the smallest wins."""
    assert_close(student.majority_vote(labels), reference.majority_vote(labels))


@given(case=queries())
def test_knn_predict(student, reference, case):
    """The prediction is the vote of exactly k neighbours."""
    assert_close(student.knn_predict(*case), reference.knn_predict(*case))


@settings(max_examples=50)
@given(case=splits())
def test_knn_accuracy(student, reference, case):
    """Accuracy is the fraction of test rows that their training neighbours label correctly."""
    assert_close(student.knn_accuracy(*case), reference.knn_accuracy(*case))


@settings(max_examples=50)
@given(split=splits(), epochs=st.integers(1, 4))
@example(split=(*IRIS_SPLIT, 5), epochs=5)
def test_side_by_side(student, reference, split, epochs):
    """The perceptron and k-NN learn from the same rows and are measured on the same rows."""
    assert_close(
        student.compare_classifiers(*split, epochs),
        reference.compare_classifiers(*split, epochs),
        parts=("perceptron's accuracy", "k-NN's accuracy"),
    )
