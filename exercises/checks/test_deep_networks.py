import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from measures import measured_slopes, scores, unpack
from strategies import distinct_sizes, generators, grid

from grader import as_array, assert_close

pytestmark = [pytest.mark.pure, pytest.mark.bans("sklearn")]

# Without a last sigmoid the errors are larger, and float32's rounding grows with them.
ATOL = 1e-4
LAYER, SLOPES = ("W", "b"), ("dW", "db")
small_rates = st.sampled_from([0.125, 0.0625])


@st.composite
def deep_networks(draw, depths=(2, 3, 1, 4)):
    """(layers, X, target), where no layer has as many outputs as inputs."""
    depth, sizes, rng = draw(st.sampled_from(depths)), draw(distinct_sizes(3)), draw(generators)
    sizes = np.resize(sizes, depth + 1)
    layers = [
        (grid(rng, outputs, inputs, limit=1, step=0.25), grid(rng, outputs, limit=1, step=0.25))
        for inputs, outputs in itertools.pairwise(sizes)
    ]
    rows = rng.choice([count for count in (2, 3, 4) if count != sizes[-1]])
    return layers, grid(rng, rows, sizes[0], limit=1.5), grid(rng, rows, sizes[-1], limit=2)


@st.composite
def twin_networks(draw):
    """(layers, X, target) where every weight starts at the same value."""
    (inputs, hidden, rows), rng = draw(distinct_sizes(3)), draw(generators)
    value = grid(rng, limit=0.75, step=0.25)
    shapes = (hidden, inputs), (1, hidden)
    layers = [(np.full(shape, value), np.zeros(shape[0])) for shape in shapes]
    return layers, grid(rng, rows, inputs, limit=1.5), grid(rng, rows, 1, limit=2)


def each_layer(value, count):
    """The entries of a list that must have one for each layer."""
    assert isinstance(value, list | tuple | np.ndarray), "Return a list with one entry per layer."
    assert len(value) == count, "Your list should have exactly one entry per layer."
    return value


def as_layers(value, sizes):
    shapes = list(zip(sizes[1:], sizes, strict=False))
    pairs = [unpack(layer, LAYER) for layer in each_layer(value, len(shapes))]
    return [
        (as_array(W, shape), as_array(b, shape[:1]))
        for (W, b), shape in zip(pairs, shapes, strict=True)
    ]


def assert_layers_close(actual, expected, names):
    """Last layer first: that is the order in which a backward pass goes wrong."""
    actual = each_layer(actual, len(expected))
    for index in reversed(range(len(expected))):
        parts = [f"in layer {index}, {name}" for name in names]
        assert_close(actual[index], expected[index], atol=ATOL, parts=parts)


@pytest.mark.points(2)
@settings(max_examples=80)
@given(network=deep_networks())
def test_deep_forward(student, reference, network):
    """Each layer reads the one before it. All but the last apply tanh."""
    layers, X, _ = network
    parts = [f"in layer {index}, output" for index in range(len(layers))]
    outputs = student.deep_forward(layers, X)
    assert_close(outputs, reference.deep_forward(layers, X), atol=ATOL, parts=parts)


@pytest.mark.points(3)
@settings(max_examples=80)
@given(case=deep_networks())
def test_deep_gradients(student, reference, case):
    """Backpropagation gives (dW, db) forevery layer, first to last, at any depth."""
    assert_layers_close(student.deep_backprop(*case), reference.deep_backprop(*case), SLOPES)


@settings(max_examples=5)
@given(case=deep_networks(depths=[3]))
def test_deep_gradients_match_measured_slopes(student, case):
    """Three layers deep, each gradient agrees with how the loss changes after a small change."""
    layers, X, target = case

    def loss(parts):
        hidden = np.tanh(scores(np.tanh(scores(X, *parts[:2])), *parts[2:4]))
        return np.square(scores(hidden, *parts[4:]) - target).mean()

    slopes = measured_slopes(loss, itertools.chain(*layers))
    expected = list(zip(slopes[::2], slopes[1::2], strict=True))
    assert_layers_close(student.deep_backprop(*case), expected, SLOPES)


@settings(max_examples=40)
@given(network=deep_networks(), rate=small_rates, epochs=st.integers(1, 3))
def test_deep_training(student, reference, network, rate, epochs):
    """Every epoch moves each layer's W and b against their gradients."""
    case = (*network, rate, epochs)
    assert_layers_close(student.train_deep(*case), reference.train_deep(*case), LAYER)


@settings(max_examples=20)
@given(network=twin_networks(), rate=small_rates)
def test_twins_stay_twins(student, reference, network, rate):
    """Hidden neurons that start with identical weights learn, but stay identical."""
    case = (*network, rate, 4)
    assert_layers_close(student.train_deep(*case), reference.train_deep(*case), LAYER)


@settings(max_examples=20)
@given(sizes=st.lists(st.integers(2, 5), min_size=2, max_size=4), seed=st.integers(0, 1000))
def test_random_start(student, sizes, seed):
    """Random starting weights make all neurons differ, and depend only on the seed."""
    first, again, other = (
        as_layers(student.random_layers(sizes, tried), sizes) for tried in (seed, seed, seed + 1)
    )
    for (W, b), (W_again, _), (W_other, _) in zip(first, again, other, strict=True):
        assert not b.any(), f"Every bias should start at 0. One layer has {b}."
        assert np.all(abs(W) <= 1), f"Weights must lie from -1 to 1. One has size {abs(W).max():g}."
        twins = len(W) - len(np.unique(W, axis=0))
        assert not twins, "Two neurons of a layer have the same weights."
        assert np.array_equal(W, W_again), f"Two calls with seed {seed} gave different weights."
        assert not np.array_equal(W, W_other), f"Seeds {seed} and {seed + 1} gave the same weights."
