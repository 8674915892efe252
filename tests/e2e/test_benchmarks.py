"""The benchmark inputs have the stated properties, and the meter counts every process."""

import ast
import sys

import numpy as np
import pytest

from benchmarks import workloads
from benchmarks.environments import Environment
from benchmarks.programs import BUGS, CYCLE_LENGTH, SOLUTION, generate_submissions


def compute_outputs(text):
    """Return the outputs of the program `text` on a few inputs, one with a score of zero."""
    names, rng = {}, np.random.default_rng(0)
    exec(text, names)
    weights, x = np.array([1.0, -2.0]), np.array([2.0, 0.5])
    outputs = [names["perceptron_update"](weights, bias, x, 1, 0.5) for bias in (-3, -1, 2)]
    params = [rng.normal(size=shape) for shape in ((3, 2), 3, 3, ())]
    outputs.append(names["mlp_backprop"](params, rng.normal(size=(4, 2)), np.ones(4)))
    inputs = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    for gate in ("and_gate", "or_gate", "nand_gate"):
        weights, bias = names[gate]()
        outputs.append(inputs @ weights + bias > 0)
    W1, b1, w2, b2 = names["xor_network"]()
    return repr([*outputs, (inputs @ W1.T + b1 > 0) @ w2 + b2 > 0])


def test_program_is_wrong_only_if_it_has_a_bug():
    programs = generate_submissions(CYCLE_LENGTH)
    assert {program.bug for program in programs} == {None, *BUGS}
    for program in programs:
        assert (compute_outputs(program.text) == compute_outputs(SOLUTION)) == (
            program.bug is None
        ), program


def test_submissions_have_distinct_syntax_trees():
    assert len({ast.dump(ast.parse(program.text)) for program in generate_submissions(100)}) == 100
    texts = [text for files in workloads.generate_core_class(20) for text in files.values()]
    assert len({ast.dump(ast.parse(text)) for text in texts}) == 60


@pytest.mark.skipif(sys.platform != "linux", reason="The benchmarks run on Linux.")
def test_meter_counts_cpu_of_orphan_process(tmp_path):
    script = "import os, time\nif not os.fork():\n    while time.process_time() < 0.2: pass"
    assert Environment("none", tmp_path).run(sys.executable, "-c", script).cost.cpu >= 0.2
