import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from measures import GRADIENTS, NETWORK, as_network, measured_gradients, network_predictions
from strategies import activation_inputs, generators, learning_rates, networks
from tables import GATE_INPUTS, XNOR, XOR

from grader import assert_close

pytestmark = [pytest.mark.pure, pytest.mark.bans("sklearn")]

# Some starts end in a local minimum even with perfect gradients. This one is far from any.
XOR_START = (
    np.array([[2.0, 2.5], [-2.5, -2.0], [1.0, -0.5]]),
    np.array([-0.5, 3.0, 0.5]),
    np.array([0.5, 0.5, -0.5]),
    0.25,
)


@st.composite
def predictions_and_targets(draw):
    rows, rng = draw(st.integers(2, 6)), draw(generators)
    return rng.integers(1, 16, rows) / 16, rng.integers(0, 5, rows) / 4


@settings(max_examples=120)
@given(z=activation_inputs())
def test_sigmoid(student, reference, z):
    """The sigmoid maps every element of an array into the range from 0 to 1."""
    assert_close(student.sigmoid(z), reference.sigmoid(z))


@settings(max_examples=120)
@given(z=activation_inputs())
def test_sigmoid_derivative(student, reference, z):
    """The derivative is the sigmoid's slope at z, the value before the activation."""
    assert_close(student.sigmoid_derivative(z), reference.sigmoid_derivative(z))


@pytest.mark.points(2)
@given(case=networks().map(lambda case: case[:2]))
def test_forward(student, reference, case):
    """The forward pass gives the hidden activations and one prediction for each row."""
    assert_close(student.forward(*case), reference.forward(*case), parts=("hidden", "prediction"))


@settings(max_examples=120)
@given(case=predictions_and_targets())
def test_mean_squared_error(student, reference, case):
    """The loss is the mean of the squared differences, with no factor 1/2."""
    assert_close(student.mean_squared_error(*case), reference.mean_squared_error(*case))


@pytest.mark.points(4)
@given(case=networks())
def test_gradients(student, reference, case):
    """Backpropagation gives the gradient of the loss for W1, b1, w2 and b2."""
    assert_close(student.mlp_backprop(*case), reference.mlp_backprop(*case), parts=GRADIENTS)


@pytest.mark.points(2)
@settings(max_examples=6)
@given(case=networks())
def test_gradients_match_measured_slopes(student, case):
    """Each gradient agrees with how the loss changes when that parameter changes a little."""
    assert_close(student.mlp_backprop(*case), measured_gradients(*case), parts=GRADIENTS)


@pytest.mark.points(2)
@settings(max_examples=50)
@given(network=networks(), rate=learning_rates)
def test_gradient_step(student, reference, network, rate):
    """One step moves all four parameters against their gradients at the old parameters."""
    case = (*network, rate)
    assert_close(student.gradient_step(*case), reference.gradient_step(*case), parts=NETWORK)


@settings(max_examples=25)
@given(network=networks(), rate=learning_rates, epochs=st.integers(2, 4))
def test_training(student, reference, network, rate, epochs):
    """Training takes one step per epoch, each from where the last one ended."""
    case = (*network, rate, epochs)
    assert_close(student.train_mlp(*case), reference.train_mlp(*case), atol=1e-5, parts=NETWORK)


@pytest.mark.points(2)
@pytest.mark.parametrize("table", [XOR, XNOR], ids=["xor", "xnor"])
def test_hidden_layer_learns_xor(student, table):
    """With a hidden layer, gradient descent learns XOR and its opposite."""
    target = np.array(table, dtype=float)
    trained = student.train_mlp(XOR_START, GATE_INPUTS, target, 8.0, 100)
    predictions = network_predictions(as_network(trained, 2), GATE_INPUTS)
    assert np.all(abs(predictions - target) < 0.3), (
        f"For the inputs 00, 01, 10 and 11 your trained network predicts "
        f"{predictions.round(2).tolist()}. Each should be within 0.3 of {table}."
    )
