import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from measures import as_network, as_neuron, scores
from strategies import CLOSE_SCORES, NEGATIVE_SCORES, POSITIVE_SCORES, generators, grid, neurons
from tables import GATE_INPUTS, XNOR, XOR

from grader import as_array, assert_close

pytestmark = [pytest.mark.pure, pytest.mark.bans("sklearn")]

TRUTH_TABLES = [list(table) for table in itertools.product([0, 1], repeat=4)]


@st.composite
def gate_neurons(draw):
    """(weights, bias) of a line that passes through the square of inputs."""
    rng = draw(generators)
    weights = grid(rng, 2, step=0.25)
    return weights, float(0 - weights @ rng.choice([0, 0.25, 0.5, 0.75, 1], 2))


@st.composite
def step_networks(draw):
    """(params, x) with scores near 0 in both layers, so that every neuron matters."""
    hidden, rng = draw(st.integers(2, 4)), draw(generators)
    x, W1, w2 = rng.choice(GATE_INPUTS), grid(rng, hidden, 2), grid(rng, hidden)
    near_zero = [-1.0, -0.25, 0.0, 0.25, 0.5, 2.0]
    z1, z2 = rng.choice(near_zero, hidden), rng.choice(near_zero)
    return (W1, z1 - W1 @ x, w2, float(z2 - w2[z1 > 0].sum())), x


def assert_truth_table(outputs, table):
    outputs = outputs.astype(int).tolist()
    assert outputs == table, (
        f"For the inputs 00, 01, 10 and 11 your weights give {outputs}. They should give {table}."
    )


def assert_gate(gate, table):
    assert_truth_table(scores(GATE_INPUTS, *as_neuron(gate, 2)) > 0, table)


@settings(max_examples=250)
@given(case=neurons(POSITIVE_SCORES + NEGATIVE_SCORES + CLOSE_SCORES * 3))
def test_neuron(student, reference, case):
    """A score above 0 gives 1. Any other score, 0 included, gives 0."""
    assert_close(student.neuron(*case), reference.neuron(*case))


@settings(max_examples=30)
@given(gate=gate_neurons())
def test_one_neuron_is_never_xor(student, reference, gate):
    """Whatever its weights, a neuron that follows the rule never gives all four rows of XOR."""
    outputs = []
    for x in GATE_INPUTS:
        output = student.neuron(*gate, x)
        assert_close(output, reference.neuron(*gate, x))
        outputs.append(as_array(output, ()))
    assert outputs != XOR, "These outputs are XOR, which no single line can give."


def test_and_gate(student):
    """The AND neuron gives 1 only when both inputs are 1."""
    assert_gate(student.and_gate(), [0, 0, 0, 1])


def test_or_gate(student):
    """The OR neuron gives 1 when at least one input is 1."""
    assert_gate(student.or_gate(), [0, 1, 1, 1])


def test_nand_gate(student):
    """The NAND neuron gives 0 only when both inputs are 1."""
    assert_gate(student.nand_gate(), [1, 1, 1, 0])


@pytest.mark.points(2)
@pytest.mark.parametrize("table", TRUTH_TABLES, ids=str)
def test_learns_14_of_16_gates(student, table):
    """One neuron learns 14 of the 16 truth tables. For XOR and its opposite, the answer is None."""
    gate = student.learn_gate(np.array(table, dtype=float), 100)
    answer = "None" if gate is None else "a neuron"
    if table in (XOR, XNOR):
        assert answer == "None", f"No single neuron gives {table}, so the answer should be None."
    else:
        assert gate is not None, f"One neuron can learn {table}, but you returned None."
        assert_gate(gate, table)


@settings(max_examples=200)
@given(case=step_networks())
def test_network_output(student, reference, case):
    """The output neuron reads the hidden neurons' outputs, each of them 0 or 1."""
    assert_close(student.network_output(*case), reference.network_output(*case))


@pytest.mark.points(2)
def test_hidden_layer_solves_xor(student):
    """With a hidden layer, step neurons give XOR."""
    W1, b1, w2, b2 = as_network(student.xor_network(), 2)
    assert_truth_table(scores(scores(GATE_INPUTS, W1, b1) > 0, w2, b2) > 0, XOR)
