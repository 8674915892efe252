import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from measures import SPLIT
from strategies import both_labels, generators, grid, shuffles
from tables import IRIS_SPECIES, IRIS_X, SETOSA_VERSICOLOR, VERSICOLOR_VIRGINICA

from grader import as_array, assert_close

pytestmark = [pytest.mark.pure, pytest.mark.bans("sklearn")]

FLOWERS, LABELS = SETOSA_VERSICOLOR
# Far from the origin, the bias needs very many updates to catch up with the weights.
CENTRED_FLOWERS = FLOWERS - FLOWERS.mean(axis=0).round()


@st.composite
def three_species(draw):
    """(X, species, first, second), with the species mixed and at least one row of each."""
    rows, rng = draw(st.integers(4, 8)), draw(generators)
    species = rng.permutation(np.append([0.0, 1.0, 2.0], rng.integers(0, 3, rows - 3)))
    first, second, _ = rng.permutation(3).tolist()
    return grid(rng, rows, 2, limit=70, step=1.0), species, first, second


@st.composite
def zeros_and_ones(draw):
    return both_labels(draw(generators), draw(st.integers(3, 9))).clip(min=0)


@st.composite
def rows_to_split(draw):
    rows, rng = draw(st.integers(5, 16)), draw(generators)
    return grid(rng, rows, 2, limit=70, step=1.0), both_labels(rng, rows), rng.permutation(rows)


@st.composite
def experiments(draw, repeats):
    """(X, y, features, orders, epochs) on data that no line fits, so that every choice shows."""
    rows, rng = draw(st.integers(11, 16)), draw(generators)
    features = sorted(rng.choice(3, rng.integers(1, 3), replace=False).tolist())
    orders = [rng.permutation(rows) for _ in range(repeats)]
    return grid(rng, rows, 3), both_labels(rng, rows), features, orders, draw(st.integers(1, 3))


@st.composite
def single_features(draw):
    """(values, y) with repeated values."""
    rows, rng = draw(st.integers(4, 9)), draw(generators)
    return grid(rng, rows, limit=1.5), both_labels(rng, rows)


@st.composite
def nearly_separating_columns(draw):
    """(X, y) where, in each column, the two labels overlap, just touch or are apart."""
    rows, columns, rng = draw(st.integers(4, 7)), draw(st.integers(2, 4)), draw(generators)
    y = both_labels(rng, rows)
    X = rng.integers(10, 30, (rows, columns)).astype(float)
    for column in X.T:
        upper = y == rng.choice([-1, 1])
        column[upper] += column[~upper].max() - column[upper].min() + rng.choice([-2, 0, 0.5, 3])
    return X, y


@settings(max_examples=80)
@given(case=three_species())
@example(case=(IRIS_X, IRIS_SPECIES, 0, 1))
def test_keep_two_classes(student, reference, case):
    """Only the two chosen species are kept, labelled 0 for the first and 1 for the second."""
    kept = student.keep_two_classes(*case)
    assert_close(kept, reference.keep_two_classes(*case), parts=("X", "labels"))


@settings(max_examples=50)
@given(labels=zeros_and_ones())
def test_signed_labels(student, reference, labels):
    """Label 0 becomes -1, and label 1 stays +1."""
    assert_close(student.to_signed_labels(labels), reference.to_signed_labels(labels))


@pytest.mark.points(2)
@settings(max_examples=80)
@given(case=rows_to_split())
@example(case=(FLOWERS, LABELS, np.arange(100) * 37 % 100))
def test_shuffle_and_split(student, reference, case):
    """Rows and labels are shuffled together. The first 80% are for training."""
    assert_close(student.shuffle_and_split(*case), reference.shuffle_and_split(*case), parts=SPLIT)


@settings(max_examples=60)
@given(experiment=experiments(repeats=1))
def test_holdout_accuracy(student, reference, experiment):
    """The perceptron learns from the training rows and is measured on the test rows."""
    X, y, features, [order], epochs = experiment
    case = X, y, features, order, epochs
    assert_close(student.holdout_accuracy(*case), reference.holdout_accuracy(*case))


@pytest.mark.parametrize("features", [[0], [1], [2], [3], [0, 1, 2, 3]], ids=str)
@settings(max_examples=4)
@given(order=shuffles(100))
def test_one_feature_and_four(student, reference, features, order):
    """Setosa against versicolor, on each feature alone and on all four."""
    case = CENTRED_FLOWERS, LABELS, features, order, 2
    assert_close(student.holdout_accuracy(*case), reference.holdout_accuracy(*case))


@settings(max_examples=40)
@given(case=experiments(repeats=4))
def test_results_vary_with_the_shuffle(student, reference, case):
    """The same data gives a lowest and a highest accuracy, depending on the shuffle."""
    spread = student.accuracy_range(*case)
    assert_close(spread, reference.accuracy_range(*case), parts=("lowest", "highest"))


@given(case=single_features())
@example(case=(FLOWERS[:, 1].copy(), LABELS))
@example(case=(np.array([1.0, 1.0, 2.0, 3.0, 3.0]), np.array([1.0, 1.0, -1.0, 1.0, 1.0])))
def test_best_threshold(student, reference, case):
    """The best threshold on one feature may have either label above it."""
    assert_close(student.best_threshold_accuracy(*case), reference.best_threshold_accuracy(*case))


@given(case=nearly_separating_columns())
@example(case=SETOSA_VERSICOLOR)
@example(case=VERSICOLOR_VIRGINICA)
def test_separating_features(student, reference, case):
    """A feature separates the labels if their ranges neither overlap nor touch."""
    found = as_array(student.separating_features(*case), (None,))
    assert_close(found.tolist(), reference.separating_features(*case).tolist())
