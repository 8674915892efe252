"""The same three properties and four gate tests, as grader's checks."""

import numpy as np
from hypothesis import given
from strategies import networks, samples

from grader import as_array, assert_close

INPUTS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def compute_outputs(inputs, weights, bias):
    return inputs @ as_array(weights).T + as_array(bias) > 0


@given(case=samples(mistake=True))
def test_update_after_mistake(student, reference, case):
    """A mistake moves the weights toward the sample's label."""
    assert_close(student.perceptron_update(*case), reference.perceptron_update(*case))


@given(case=samples(mistake=False))
def test_no_update_when_right(student, reference, case):
    """A correct prediction changes nothing."""
    assert_close(student.perceptron_update(*case), reference.perceptron_update(*case))


def test_and(student):
    """The neuron computes AND."""
    assert_close(compute_outputs(INPUTS, *student.and_gate()), [0, 0, 0, 1])


def test_or(student):
    """The neuron computes OR."""
    assert_close(compute_outputs(INPUTS, *student.or_gate()), [0, 1, 1, 1])


def test_nand(student):
    """The neuron computes NAND."""
    assert_close(compute_outputs(INPUTS, *student.nand_gate()), [1, 1, 1, 0])


def test_xor(student):
    """The network computes XOR."""
    W1, b1, w2, b2 = student.xor_network()
    assert_close(compute_outputs(compute_outputs(INPUTS, W1, b1), w2, b2), [0, 1, 1, 0])


@given(case=networks())
def test_gradients(student, reference, case):
    """The gradients are those of the mean squared error."""
    assert_close(student.mlp_backprop(*case), reference.mlp_backprop(*case))
