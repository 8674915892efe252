"""Three properties for plain Hypothesis. The four gate tests of examples.py go with them."""

import numpy as np
import solution
from hypothesis import Phase, given, settings
from strategies import networks, samples

# The fastest configuration: no shrinking, no explain phase and no example database.
fast_settings = settings(max_examples=100, phases=[Phase.generate], database=None, deadline=None)


def assert_same(actual, expected):
    for actual_part, expected_part in zip(actual, expected, strict=True):
        assert np.allclose(actual_part, expected_part, rtol=1e-4, atol=1e-6)


@fast_settings
@given(case=samples(mistake=True))
def test_update_after_mistake(perceptron_update, case):
    assert_same(perceptron_update(*case), solution.perceptron_update(*case))


@fast_settings
@given(case=samples(mistake=False))
def test_no_update_when_right(perceptron_update, case):
    assert_same(perceptron_update(*case), solution.perceptron_update(*case))


@fast_settings
@given(case=networks())
def test_gradients(mlp_backprop, case):
    assert_same(mlp_backprop(*case), solution.mlp_backprop(*case))
