import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import (
    CLOSE_SCORES,
    activation_inputs,
    distinct_sizes,
    generators,
    grid,
    labelled_samples,
)

from grader import as_array, assert_close

pytestmark = [pytest.mark.pure, pytest.mark.bans("sklearn")]

each_activation = pytest.mark.parametrize("name", ["step", "sigmoid", "tanh", "relu"])
each_reduction = pytest.mark.parametrize("mean", [False, True], ids=["sum", "mean"])
small_rates = st.sampled_from([0.0625, 0.03125])


class Formula:
    """A function of w to hand to the student's code. Reports show it as its source."""

    def __init__(self, expression):
        self.source = f"lambda w: {expression}"
        self.function = eval(self.source, {"np": np})

    def __call__(self, w):
        return self.function(w)

    def __repr__(self):
        return self.source


@st.composite
def linear_models(draw):
    (features, rows), rng = draw(distinct_sizes(2)), draw(generators)
    return grid(rng, features), grid(rng), grid(rng, rows, features)


@st.composite
def inputs_with_zero(draw):
    z = draw(activation_inputs())
    z.flat[1] = 0
    return z


@st.composite
def chains(draw):
    """(stages, x). No step among them: its slope of 0 would hide everything else."""
    length, rng = draw(st.integers(2, 4)), draw(generators)
    names = rng.choice(["sigmoid", "tanh", "relu"], length, p=[0.4, 0.4, 0.2]).tolist()
    return [(grid(rng, limit=2), name) for name in names], grid(rng, 3, limit=1.5, step=0.25)


@st.composite
def cubics(draw):
    """(coefficients, point, h), with h so large that a one-sided difference is far off."""
    size, rng = draw(st.integers(2, 3)), draw(generators)
    return grid(rng, size), grid(rng, size), draw(st.sampled_from([0.25, 0.125, 0.5]))


@st.composite
def parabolas(draw):
    """(lowest point, start, learning_rate, steps)"""
    rng = draw(generators)
    rate = draw(st.sampled_from([0.25, 0.125, 0.75, 1.25]))
    return grid(rng, limit=2), grid(rng, limit=2) + 4.5, rate, draw(st.integers(2, 4))


@st.composite
def regressions(draw):
    (features, rows, _), rng = draw(distinct_sizes(3)), draw(generators)
    return grid(rng, features, limit=2), grid(rng, rows, features, limit=2), grid(rng, rows)


@settings(max_examples=60)
@given(case=linear_models())
def test_linear_output(student, reference, case):
    """The linear model gives one weighted sum, plus the bias, for each row."""
    assert_close(student.linear_output(*case), reference.linear_output(*case))


@settings(max_examples=60)
@given(case=linear_models())
def test_fold_bias(student, reference, case):
    """The bias becomes the last weight, for a last feature that is always 1."""
    assert_close(student.fold_bias(*case), reference.fold_bias(*case), parts=("weights", "X"))


@each_activation
@settings(max_examples=30)
@given(z=inputs_with_zero())
def test_activations(student, reference, name, z):
    """Step, sigmoid, tanh and ReLU each act on every element of an array."""
    assert_close(student.activate(name, z), reference.activate(name, z))


@each_activation
@settings(max_examples=30)
@given(z=inputs_with_zero())
def test_activation_slopes(student, reference, name, z):
    """Each activation's slope is taken at z, the value before the activation."""
    assert_close(student.activation_slope(name, z), reference.activation_slope(name, z))


@pytest.mark.points(2)
@settings(max_examples=80)
@given(case=chains())
def test_chain_rule(student, reference, case):
    """The slope of a chain is the product of its stages' slopes, each at its own input."""
    assert_close(student.chain_slope(*case), reference.chain_slope(*case), atol=1e-5)


@pytest.mark.points(2)
@settings(max_examples=20)
@given(case=cubics())
def test_numerical_gradient(student, case):
    """Each coordinate is changed by h in both directions while the others stay fixed."""
    coefficients, point, h = case
    cubic = Formula(f"np.vdot({coefficients.tolist()}, np.power(w, 3)) + np.sum(w) ** 2")
    # On a cubic, a central difference is off by exactly the coefficient times h ** 2.
    expected = coefficients * (3 * point**2 + h**2) + 2 * point.sum()
    assert_close(student.numerical_gradient(cubic, point, h), expected)


@settings(max_examples=20)
@given(case=parabolas())
def test_descend(student, case):
    """The path begins at the start, and each step goes against the slope at the current weight."""
    lowest, start, rate, steps = case
    parabola_slope = Formula(f"2 * w {-2 * lowest:+}")
    expected = lowest + (start - lowest) * (1 - 2 * rate) ** np.arange(steps + 1)
    assert_close(student.descend(parabola_slope, start, rate, steps), expected)


@given(curvature=st.integers(-6, 6).map(lambda power: 2.0**power))
def test_diverging_rate(student, curvature):
    """At your rate the steps move away from the minimum, and at half of it they approach it."""
    rate = float(as_array(student.diverging_rate(curvature), ()))
    full, half = (1 - tried * 2 * curvature for tried in (rate, rate / 2))
    assert abs(full) > 1, f"At the rate {rate:g}, a step from w = 1 ends at {full:g}: no farther."
    assert abs(half) < 1, f"At half of {rate:g}, a step from w = 1 ends at {half:g}: no nearer."


@pytest.mark.parametrize("sign", [1, -1], ids=["positive", "negative"])
@settings(max_examples=15)
@given(size=generators.map(lambda rng: abs(grid(rng, limit=1, step=1 / 128))))
def test_local_minimum(student, sign, size):
    """From your start, small steps end in the higher of the two valleys."""
    tilt = sign * size  # No constant start suits both signs, whichever sizes are drawn.
    start = float(as_array(student.trapped_start(tilt), ()))
    assert -2 <= start <= 2, f"The start must lie between -2 and 2. Yours is {start:g}."
    loss = np.polynomial.Polynomial([1, tilt, -2, 0, 1])
    left, ridge, right = loss.deriv().roots()
    valley, other = (left, right) if start < ridge else (right, left)
    minimum = "local" if loss(valley) > loss(other) else "global"
    assert minimum == "local", (
        f"From {start:g}, descent ends at w = {valley:.2f}, where the loss is {loss(valley):.2f}. "
        "That is the deeper valley: the global minimum."
    )


@settings(max_examples=80)
@given(sample=labelled_samples((*CLOSE_SCORES, -2.0, 1.5)))
def test_perceptron_rule_is_gradient_descent(student, reference, sample):
    """The gradient is 0 for a correct sample. After a mistake it opposes the perceptron's step."""
    weights, bias, x, label, _ = sample
    case = np.array([*weights, bias]), np.array([*x, 1.0]), label
    gradient = student.perceptron_loss_gradient(*case)
    assert_close(gradient, reference.perceptron_loss_gradient(*case))


@each_reduction
@settings(max_examples=40)
@given(case=regressions())
def test_summed_and_mean_error(student, reference, mean, case):
    """The squared errors are added up, and divided by n only for the mean."""
    assert_close(student.regression_loss(*case, mean), reference.regression_loss(*case, mean))


@pytest.mark.points(2)
@each_reduction
@settings(max_examples=40)
@given(case=regressions())
def test_regression_gradient(student, reference, mean, case):
    """The gradient belongs to the same loss: summed, or divided by n."""
    gradient = student.regression_gradient(*case, mean)
    assert_close(gradient, reference.regression_gradient(*case, mean), atol=1e-5)


@settings(max_examples=50)
@given(regression=regressions(), rate=small_rates, epochs=st.integers(1, 4))
def test_batch_updates(student, reference, regression, rate, epochs):
    """Batch descent takes one step per epoch, on the mean squared error of all the rows."""
    case = (*regression, rate, epochs)
    assert_close(student.fit_batch(*case), reference.fit_batch(*case), atol=1e-5)


@settings(max_examples=50)
@given(regression=regressions(), rate=small_rates, epochs=st.integers(1, 3))
def test_per_sample_updates(student, reference, regression, rate, epochs):
    """Per-sample descent takes one step per row, in order, on that row's squared error."""
    case = (*regression, rate, epochs)
    assert_close(student.fit_per_sample(*case), reference.fit_per_sample(*case), atol=1e-5)
