"""The inputs of the three properties, for plain Hypothesis and for grader alike."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

# Quarters are exact, so a score of zero really occurs.
numbers = st.integers(-8, 8).map(lambda quarters: quarters / 4)


def values(*shape):
    return arrays(np.float64, shape, elements=numbers, fill=st.nothing())


@st.composite
def samples(draw, *, mistake):
    """Arguments of `perceptron_update` on which the perceptron is wrong, or right."""
    size = draw(st.integers(1, 4))
    weights, x = draw(values(size)), draw(values(size))
    label, rate = draw(st.sampled_from([-1, 1])), draw(st.sampled_from([0.125, 0.5, 1.0]))
    margin = draw(st.integers(-8, 0) if mistake else st.integers(1, 8)) / 4
    return weights, float(label * margin - weights @ x), x, label, rate


@st.composite
def networks(draw):
    """Arguments of `mlp_backprop`."""
    inputs, hidden, rows = (draw(st.integers(1, 4)) for _ in range(3))
    params = draw(st.tuples(values(hidden, inputs), values(hidden), values(hidden), numbers))
    return params, draw(values(rows, inputs)), draw(values(rows))
