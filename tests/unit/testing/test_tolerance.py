"""Default tolerances and shapes in `assert_close` and `as_array`."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader import as_array, assert_close
from grader.testing.tolerance import AnswerScales

G, NOW, f32 = 6.674e-11, 1.8e9, np.float32


def passes_check(student, reference, inputs=range(20), **options):
    try:
        with AnswerScales("collecting").activate() as scales:
            for n in inputs:
                assert_close(student(n), reference(n), **options)
        scales.confirm_matches()
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize(
    ("student", "reference"),
    [
        (lambda n: 0, lambda n: G * n * n),
        (lambda n: -G * n * n, lambda n: G * n * n),
        (lambda n: 0.0, lambda n: 1e-19),
        (lambda n: -1e-19, lambda n: 1e-19),
        (lambda n: 0j, lambda n: 1e-19j * n),
        (lambda n: abs(n - 9) * 1e-19, lambda n: max(0, (n - 9) * 1e-19)),
        (lambda n: NOW + (n + 1) * 86400, lambda n: NOW + n * 86400),
        (lambda n: NOW + n * 1e7 + 3600, lambda n: NOW + n * 1e7),
        (lambda n: 1234.5, lambda n: 1234.57),
        (lambda n: Decimal("1234.5700001"), lambda n: Decimal("1234.57")),
        (lambda n: 1 / 3, lambda n: Fraction(1, 3)),
        (lambda n: n * 10**7 or 1, lambda n: n * 10**7),
        (lambda n: n * (n > 12), lambda n: n if n > 12 else G * n),
        (lambda n: 1e30 * (n == 7), lambda n: 1e30 if n == 7 else G * n),
        (lambda n: math.exp(5 * n) * (n > 0), lambda n: math.exp(5 * n)),
        (lambda n: (1e24 * n, 0), lambda n: (1e24 * n, G * n)),
        (lambda n: (n, 0), lambda n: (n, 1.1e-16 * n)),
        (lambda n: [n, n, 0], lambda n: [n, n, G * n]),
        (lambda n: [n, n, 0], lambda n: np.array([n, n, G * n])),
        (lambda n: {"mass": n, "force": 0}, lambda n: {"mass": n, "force": G * n}),
        (lambda n: np.zeros(999), lambda n: np.arange(999) * G),
        (
            lambda n: pd.DataFrame({"a": [n], "b": n, "c": 0}),
            lambda n: pd.DataFrame({"a": [n], "b": n, "c": G * n}),
        ),
    ],
)
def test_default_tolerance_rejects_wrong_answers(student, reference):
    assert not passes_check(student, reference)


@pytest.mark.parametrize("inputs", [range(20), [3], [3, 4]])
@pytest.mark.parametrize(
    ("student", "reference"),
    [
        (lambda n: n * 0.1 - 0.3, lambda n: (n - 3) * 0.1),
        (lambda n: (n - 3) * 0.1, lambda n: n * 0.1 - 0.3),
        (lambda n: f32(n) * f32(0.1) - f32(0.3), lambda n: (n - 3) * 0.1),
        (lambda n: f32(G) * n * n, lambda n: G * n * n),
        (lambda n: float(np.exp(f32(n * 3.3))), lambda n: math.exp(n * 3.3)),
        (lambda n: [n, 0, n], lambda n: n * np.cos(np.arange(3) * np.pi / 2) * [1, 1, -1]),
        (lambda n: Fraction(n, 4), lambda n: Decimal(n) / 4),
    ],
)
def test_default_tolerance_accepts_rounding_errors(student, reference, inputs):
    assert passes_check(student, reference, inputs)


@given(st.integers(-30, 30), st.integers(0, 2**32))
def test_default_tolerance_follows_any_scale(exponent, seed):
    values = np.random.default_rng(seed).normal(size=(9, 4)) * 10.0**exponent
    assert passes_check(f32, np.asarray, values)
    for factor in (0, -1, 1.001):
        assert not passes_check(lambda row, factor=factor: factor * row, np.asarray, values)


@pytest.mark.parametrize(("dtype", "limit"), [(f32, 30), (np.float64, 300)])
def test_default_tolerance_accepts_cancellation_in_tail(dtype, limit):
    inputs = [0, 1, *np.random.default_rng(0).uniform(-limit, limit, 50)]
    assert passes_check(lambda x: 1 - np.tanh(dtype(x)) ** 2, lambda x: np.cosh(x) ** -2, inputs)


def test_lone_rounding_error_beside_larger_part_counts_as_zero():
    assert passes_check(lambda n: (0, 1), lambda n: (math.cos(math.pi / 2), 1.0), [0])


def test_each_call_site_has_its_own_scale():
    with AnswerScales("collecting").activate() as scales:
        for n in range(9):
            assert_close(n, 1.0 * n)
            assert_close(n, 1.0 * n)
            assert_close(0, G * n)
    with pytest.raises(AssertionError):
        scales.confirm_matches()


@pytest.mark.parametrize(
    ("actual", "expected", "options", "passes"),
    [
        (0, 1e-19, {"atol": 1e-6}, True),
        (0, 1e-19, {"rtol": 0.01}, False),
        (NOW + 86400, NOW, {"rtol": 1e-4}, True),
        (1 + 1e-9, 1.0, {"rtol": 0, "atol": 0}, False),
        (Decimal("1.01"), Decimal(1), {"atol": 0.02}, True),
        (Decimal("1.01"), Decimal(1), {"rtol": 0.02}, True),
        (Decimal("1.00001"), Decimal(1), {"atol": 1e-9}, False),
    ],
)
def test_explicit_tolerance_is_used(actual, expected, options, passes):
    assert passes_check(lambda n: actual, lambda n: expected, **options) is passes


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (np.ones((3, 1)), np.ones(3)),
        (np.ones(3), np.ones((1, 3))),
        ((np.ones(3),), np.ones(3)),
        (np.ones((3, 1)), [1.0, 1.0, 1.0]),
        (np.ones((1, 3)), [1.0, 1.0, 1.0]),
        ((1.0,), 1.0),
        (np.ones(1), 1),
        (1.0, np.ones(1)),
    ],
)
def test_size_one_axes_need_squeeze(actual, expected):
    with pytest.raises(AssertionError) as raised:
        assert_close(actual, expected)
    assert f"shape {np.shape(actual)}, expected {np.shape(expected)}" in str(raised.value)
    with pytest.raises(AssertionError):
        as_array(actual, np.shape(expected))
    assert_close(actual, expected, squeeze=True)
    assert as_array(actual, np.shape(expected), squeeze=True).shape == np.shape(expected)


def test_empty_list_matches_array_without_rows():
    assert_close([], np.empty((0, 3)))
    assert as_array([], (None, 3)).shape == (0, 3)
