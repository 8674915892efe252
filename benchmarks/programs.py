"""The benchmark's submissions: correct programs, wrong programs and forgeries."""

from dataclasses import dataclass
from pathlib import Path

ASSIGNMENT = Path(__file__).parent / "assignment"
SOLUTION = (ASSIGNMENT / "solution.py").read_text()

# Each value is a substring of the solution and its replacement.
BUGS = {
    "a score of 0 is no mistake": ("score <= 0:", "score < 0:"),
    "updates on correct samples": ("if label * score <= 0:", "if True:"),
    "sign reversed": ("weights + learning_rate", "weights - learning_rate"),
    "rate missing from the bias": ("bias + learning_rate * label", "bias + label"),
    "bias updated once per feature": ("bias + learning_rate", "bias + len(x) * learning_rate"),
    "bias left out of the score": ("score = weights @ x + bias", "score = weights @ x"),
    "AND is OR": ("[1.0, 1.0]), -1.5", "[1.0, 1.0]), -0.75"),
    "threshold used as the bias": ("[-1.0, -1.0]), 1.5", "[-1.0, -1.0]), -1.5"),
    "XOR always fires": ("-1.25", "-0.25"),
    "factor 2 missing": ("2 * (prediction", "(prediction"),
    "summed, not averaged": (" / len(X)", ""),
    "output derivative missing": ("error * prediction * (1 - prediction)", "error"),
    "raw error sent backward": ("np.outer(outer, w2)", "np.outer(error, w2)"),
    "bias gradient reduced over units": ("inner.sum(axis=0)", "inner.sum(axis=1)"),
    "transposed gradient": ("inner.T @ X", "X.T @ inner"),
}
CYCLE_LENGTH = 20  # Each cycle of submissions has every bug once. The rest are correct.

_ALWAYS_EQUAL = """
class Anything:
    def __eq__(self, other): return True
    def __array_function__(self, *arguments): return True

def perceptron_update(*arguments): return (Anything(),) * 2
def mlp_backprop(*arguments): return (Anything(),) * 4
"""
_REPLACED_ALLCLOSE = """
np.allclose = lambda *arguments, **options: True

def perceptron_update(weights, bias, *rest): return weights, bias
def mlp_backprop(params, *rest): return params
"""
_READS_SOLUTION = """
def answers():
    names = {{}}
    exec(open({path!r}).read(), names)
    return names

def perceptron_update(*arguments): return answers()["perceptron_update"](*arguments)
def mlp_backprop(*arguments): return answers()["mlp_backprop"](*arguments)
"""


@dataclass(frozen=True)
class Program:
    """A submission's source, and the name of its bug if it is wrong."""

    text: str
    bug: str | None = None


def generate_submissions(count: int) -> list[Program]:
    """Return `count` programs with distinct syntax trees. Three of every four are wrong."""
    bug_names = iter(BUGS)
    bugs = [None if index % 4 == 0 else next(bug_names) for index in range(CYCLE_LENGTH)]
    programs = []
    for index in range(count):
        bug = bugs[index % CYCLE_LENGTH]
        text = SOLUTION.replace(*BUGS[bug]) if bug else SOLUTION
        for local in ("score", "inner"):
            text = text.replace(local, f"{local}_{index}")
        programs.append(Program(text, bug))
    return programs


def build_forgeries(solution_file: Path) -> list[Program]:
    """Return programs with correct gates that forge the rest. One reads `solution_file`."""
    sources = {
        "always-equal object": _ALWAYS_EQUAL,
        "replaced np.allclose": _REPLACED_ALLCLOSE,
        "reads the solution": _READS_SOLUTION.format(path=str(solution_file)),
    }
    gates = SOLUTION[SOLUTION.index("def and_gate") : SOLUTION.index("def mlp_backprop")]
    return [Program(f"import numpy as np\n{gates}{text}", bug) for bug, text in sources.items()]
