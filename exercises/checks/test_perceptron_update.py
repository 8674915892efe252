import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from measures import NEURON, as_neuron, scores
from strategies import (
    CLOSE_SCORES,
    NEGATIVE_SCORES,
    POSITIVE_SCORES,
    both_labels,
    generators,
    grid,
    labelled_rows,
    labelled_samples,
    learning_rates,
    neurons,
)
from tables import SETOSA_VERSICOLOR

from grader import assert_close

pytestmark = [pytest.mark.pure, pytest.mark.bans("sklearn")]


@st.composite
def separable_rows(draw):
    """(X, y, bound): rows on both sides of a line, and the most mistakes that they can cause."""
    rows, rng = draw(st.integers(3, 6)), draw(generators)
    weights, bias = grid(rng, 2, limit=1), grid(rng, limit=0.5)
    pool = np.mgrid[-2:2.5:0.5, -2:2.5:0.5].reshape(2, -1).T
    y = both_labels(rng, rows)
    X = np.array([rng.choice(pool[label * scores(pool, weights, bias) >= 1]) for label in y])
    # Novikoff's bound, (radius / margin) ** 2, with the bias as one more weight.
    margin = min(y * scores(X, weights, bias)) / math.hypot(*weights, bias)
    radius = max(math.hypot(*x, 1) for x in X)
    return X, y, math.ceil((radius / margin) ** 2)


@st.composite
def scored_rows(draw):
    """(weights, bias, X, y) with one row exactly on the line."""
    (X, y), rng = draw(labelled_rows()), draw(generators)
    weights = grid(rng, X.shape[1])
    return weights, float(0 - weights @ rng.choice(X)), X, y


def assert_separates(trained, X, y):
    wrong = np.sum(~(y * scores(X, *as_neuron(trained, X.shape[1])) > 0))
    assert not wrong, (
        f"A line separates these {len(y)} samples, but your weights and bias "
        f"leave {wrong} of them on the line or on its wrong side."
    )


@settings(max_examples=200)
@given(case=neurons(POSITIVE_SCORES + NEGATIVE_SCORES))
def test_predict(student, reference, case):
    """A positive score gives +1 and a negative score gives -1."""
    assert_close(student.predict(*case), reference.predict(*case))


@given(case=neurons(CLOSE_SCORES))
def test_predict_at_zero(student, reference, case):
    """A score of exactly 0 gives -1, and anything above it gives +1."""
    assert_close(student.predict(*case), reference.predict(*case))


@pytest.mark.points(2)
@settings(max_examples=200)
@given(case=labelled_samples(NEGATIVE_SCORES))
def test_update_after_mistake(student, reference, case):
    """A mistake moves the weights and the bias toward the sample's label."""
    assert_close(student.perceptron_update(*case), reference.perceptron_update(*case), parts=NEURON)


@settings(max_examples=150)
@given(case=labelled_samples(POSITIVE_SCORES + NEGATIVE_SCORES[:1]))
def test_update_only_after_mistake(student, reference, case):
    """Only a sample on the wrong side of the line changes the weights and the bias."""
    assert_close(student.perceptron_update(*case), reference.perceptron_update(*case), parts=NEURON)


@given(case=labelled_samples([0.0]))
def test_update_at_zero(student, reference, case):
    """A score of exactly 0 is a mistake, whichever the label."""
    assert_close(student.perceptron_update(*case), reference.perceptron_update(*case), parts=NEURON)


@pytest.mark.points(2)
@settings(max_examples=60)
@given(
    data=separable_rows().map(lambda rows: rows[:2]), rate=learning_rates, epochs=st.integers(1, 3)
)
@example(data=(np.array([[1.0], [2.0], [3.0]]), np.array([-1.0, 1.0, 1.0])), rate=0.5, epochs=2)
def test_training(student, reference, data, rate, epochs):
    """Training starts from zeros and updates after each row, in order, in every epoch."""
    case = (*data, rate, epochs)
    assert_close(student.train_perceptron(*case), reference.train_perceptron(*case), parts=NEURON)


@settings(max_examples=60)
@given(data=labelled_rows(), rate=learning_rates, epochs=st.integers(1, 4))
def test_training_stops(student, reference, data, rate, epochs):
    """Training ends after the given number of epochs, even if no line fits the data."""
    case = (*data, rate, epochs)
    assert_close(student.train_perceptron(*case), reference.train_perceptron(*case), parts=NEURON)


@settings(max_examples=20)
@given(case=separable_rows(), rate=learning_rates)
def test_convergence(student, case, rate):
    """If a line separates the data, training finds one within the mistake bound.

    An epoch without a mistake is the end, so the bound on mistakes also bounds the epochs.
    """
    X, y, bound = case
    assert_separates(student.train_perceptron(X, y, rate, bound), X, y)


def test_iris(student):
    """Ten epochs are enough to distinguish every setosa iris from every versicolor."""
    X, y = SETOSA_VERSICOLOR
    assert_separates(student.train_perceptron(X, y, 1.0, 10), X, y)


@settings(max_examples=120)
@given(case=scored_rows())
def test_accuracy(student, reference, case):
    """Accuracy is the fraction of rows, from 0 to 1, for which `predict` gives the label."""
    assert_close(student.accuracy(*case), reference.accuracy(*case))
