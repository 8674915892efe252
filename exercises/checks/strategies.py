"""Inputs that several exercises share.

Hypothesis chooses sizes and a seed, and numpy fills the arrays from that seed. Drawing each
element would be much slower, and would favour zeros, which hide most mistakes.
"""

import numpy as np
from hypothesis import strategies as st

generators = st.integers(0, 2**63).map(np.random.default_rng)
learning_rates = st.sampled_from([0.5, 0.25, 2.0, 0.125, 1.0])

# Scores at and beside a threshold, and scores well clear of it.
HAIR = 2**-6
CLOSE_SCORES = (0.0, HAIR, -HAIR)
POSITIVE_SCORES = (HAIR, 0.25, 0.5, 1.0, 2.0, 3.5)
NEGATIVE_SCORES = tuple(-score for score in POSITIVE_SCORES)


def grid(rng, *shape, limit=3.0, step=0.5):
    """Non-zero multiples of `step`; a float if no shape is given.

    With a power of two as the step, sums and products are exact even in float32, so no way
    of writing a formula can round a score to the other side of a threshold.
    """
    values = step * rng.integers(1, round(limit / step) + 1, shape) * signs(rng, *shape)
    return values if shape else float(values)


def signs(rng, *shape):
    return 2.0 * rng.integers(0, 2, shape) - 1


def both_labels(rng, count):
    """Labels -1 and +1 in any order, with at least one of each."""
    return rng.permutation(np.append([-1.0, 1.0], signs(rng, count - 2)))


def distinct_sizes(count):
    """Sizes that all differ, so that no mix-up of axes goes unnoticed."""
    return st.permutations(range(2, count + 2))


@st.composite
def neurons(draw, scores):
    """(weights, bias, x) whose score is one of `scores`."""
    features, rng = draw(st.integers(2, 5)), draw(generators)
    weights, x = grid(rng, features), grid(rng, features)
    return weights, float(rng.choice(scores) - weights @ x), x


@st.composite
def labelled_samples(draw, margins):
    """(weights, bias, x, label, learning_rate) where label * score is one of `margins`."""
    label = draw(st.sampled_from([1, -1]))
    weights, bias, x = draw(neurons([label * margin for margin in margins]))
    return weights, bias, x, label, draw(learning_rates)


@st.composite
def labelled_rows(draw):
    """(X, y) with labels that follow no pattern."""
    rows, features, rng = draw(st.integers(3, 7)), draw(st.integers(1, 3)), draw(generators)
    return grid(rng, rows, features), both_labels(rng, rows)


@st.composite
def activation_inputs(draw):
    """A vector or a matrix of values on both sides of 0."""
    shape = draw(st.sampled_from([(3,), (4,), (2, 3), (3, 2), (6,)]))
    return grid(draw(generators), *shape, limit=draw(st.sampled_from([3, 8])), step=0.125)


@st.composite
def networks(draw):
    """(params, X, target) for one hidden layer, small enough that few neurons saturate."""
    (inputs, hidden, rows), rng = draw(distinct_sizes(3)), draw(generators)
    shapes = (hidden, inputs), (hidden,), (hidden,), ()
    params = tuple(grid(rng, *shape, limit=1.5, step=0.25) for shape in shapes)
    return params, grid(rng, rows, inputs, limit=2), rng.integers(0, 5, rows) / 4


def shuffles(rows):
    return generators.map(lambda rng: rng.permutation(rows))
