import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from measures import GRADIENTS, measured_gradients, measured_slopes
from strategies import generators, grid, networks

from grader import as_array, assert_close

pytestmark = [pytest.mark.pure, pytest.mark.bans("sklearn", "torch", "tensorflow", "jax")]

OPERATIONS = ["a + b", "a - b", "a * b", "sigmoid(a)"]


@st.composite
def operands(draw):
    """Two values of different sizes, neither of them 1, so that each slope is recognisable."""
    rng = draw(generators)
    sizes = rng.choice([0.25, 0.5, 0.75, 1.25, 1.5, 2.0, 2.5], 2, replace=False)
    return tuple((sizes * rng.choice([-1, 1], 2)).tolist())


def calculate(formula, a, b):
    """One of this file's formulas, on plain numbers."""
    return eval(formula, {"a": a, "b": b, "sigmoid": lambda z: 0.5 + 0.5 * math.tanh(z / 2)})


def as_scalar(result):
    assert hasattr(result, "value"), "Every operation must return a new Scalar, with a `value`."
    return result


def calculate_with_scalars(student, formula, values, flags=(True, True)):
    a, b = (student.Scalar(value, flag) for value, flag in zip(values, flags, strict=True))
    result = eval(formula, {"a": a, "b": b, "sigmoid": lambda z: as_scalar(z).sigmoid()})
    return as_scalar(result), a, b


def assert_grads(student, formula, values, flags=(True, True)):
    result, a, b = calculate_with_scalars(student, formula, values, flags)
    result.backward()
    slopes = measured_slopes(lambda nudged: calculate(formula, *nudged), values)
    expected = tuple(
        round(float(slope), 8) if flag else 0.0 for slope, flag in zip(slopes, flags, strict=True)
    )
    parts = [f"for {formula}, {name}.grad" for name in "ab"]
    assert_close((a.grad, b.grad), expected, atol=1e-5, parts=parts)


@pytest.mark.parametrize("formula", OPERATIONS)
@settings(max_examples=6)
@given(values=operands())
def test_values(student, formula, values):
    """Each operation returns a new Scalar with the right value, and changes no operand."""
    result, a, b = calculate_with_scalars(student, formula, values)
    names = f"({formula}).value", "a.value afterwards", "b.value afterwards"
    expected = calculate(formula, *values), *values
    assert_close((result.value, a.value, b.value), expected, parts=names)


@pytest.mark.parametrize("formula", OPERATIONS)
@pytest.mark.parametrize("flags", list(itertools.product([False, True], repeat=2)), ids=str)
def test_requires_grad_spreads(student, formula, flags):
    """A result requires a gradient if any of its operands does, and only then."""
    result, _, _ = calculate_with_scalars(student, formula, (2.0, 3.0), flags)
    assert_close(result.requires_grad, flags[0] or (flags[1] and "b" in formula))


@pytest.mark.parametrize("formula", OPERATIONS)
@settings(max_examples=6)
@given(values=operands())
def test_one_operation(student, formula, values):
    """After one operation, `backward` gives each operand that operation's slope."""
    assert_grads(student, formula, values)


@pytest.mark.parametrize("formula", ["sigmoid(a * b)", "b * sigmoid(a)", "sigmoid(sigmoid(a) - b)"])
@settings(max_examples=6)
@given(values=operands())
def test_slopes_multiply(student, formula, values):
    """Along a chain of operations, the slopes multiply."""
    assert_grads(student, formula, values)


@pytest.mark.points(2)
@pytest.mark.parametrize(
    "formula",
    ["a * a", "a * b + a", "(c := a * b) * c", "(c := a + b) * sigmoid(c) - sigmoid(c * a) * c"],
)
@settings(max_examples=6)
@given(values=operands())
def test_paths_add_up(student, formula, values):
    """A Scalar that is used several times gets the sum of the slopes along all its paths."""
    assert_grads(student, formula, values)


@pytest.mark.parametrize("flags", [(True, False), (False, True)], ids=["only a", "only b"])
@settings(max_examples=6)
@given(values=operands())
def test_constants_get_no_gradient(student, flags, values):
    """A Scalar with requires_grad=False keeps a grad of 0, and the other still gets its own."""
    assert_grads(student, "sigmoid(a * b) + a - b", values, flags)


@settings(max_examples=25)
@given(case=networks())
def test_network_gradients(student, reference, case):
    """Scalars find the gradients of a whole network from its forward pass alone."""
    gradients = student.autodiff_gradients(*case)
    assert_close(gradients, reference.autodiff_gradients(*case), parts=GRADIENTS)


@pytest.mark.parametrize("spoiled", range(4), ids=GRADIENTS)
@pytest.mark.parametrize("sign", [1, -1], ids=["too high", "too low"])
@settings(max_examples=2)
@given(case=networks(), size=generators.map(lambda rng: abs(grid(rng, step=0.25))))
def test_against_your_backprop(student, spoiled, sign, case, size):
    """The gap is 0 for your own `mlp_backprop`, and exposes a rule with one wrong entry."""
    *arrays, last = gradients = measured_gradients(*case)
    gradients[spoiled].flat[-1] += sign * size

    def rule_with_one_wrong_entry(*_):
        return *arrays, float(last)

    assert_close(student.backprop_gap(*case, rule_with_one_wrong_entry), size)
    gap = as_array(student.backprop_gap(*case), ())
    assert np.abs(gap) < 1e-5, f"Your Scalars and your mlp_backprop differ by {gap:g}."
