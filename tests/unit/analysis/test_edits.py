"""The search space of fault localization."""

import ast

import pytest
from support import REPOSITORY

from grader.analysis.edits import list_edits


def list_variants(text, *, uses_arrays=False):
    edits = list_edits(text, frozenset({"np", "helper"}), uses_arrays=uses_arrays)
    return [(edit, edit.apply(text)) for edit in edits]


def parse_without_pass(text):
    try:
        lines = ast.unparse(ast.parse(text)).split("\n")
    except SyntaxError:
        return None
    return [line for line in lines if line.strip() != "pass"]


@pytest.mark.parametrize(
    ("wrong", "right", "line"),
    [
        ("return 'é' * a < b", "return 'é' * a <= b", 2),
        ("return a + b / 2", "return (a + b) / 2", 2),
        ("return a ^ 2", "return a ** 2", 2),
        ("return a * b", "return a @ b", 2),
        ("return a @ b", "return a @ b.T", 2),
        ("return a.sum()", "return a.sum(axis=0)", 2),
        ("return f'{a - 1}!'", "return f'{a}!'", 2),
        ("print(a)", "return a", 2),
        ("a.append[b]", "a.append(b)", 2),
        ("return a == 1 or 2", "return a == 1 or a == 2", 2),
        ("for x in a:\n\t\tb += x\n\t\treturn b", "for x in a:\n\t\tb += x\n\treturn b", 4),
        ("for x in a:\n\t\tb = 0\n\t\tb += x", "b = 0\n\tfor x in a:\n\t\tb += x", 3),
        ("while a:\n\t\tb += a\n\ta -= 1", "while a:\n\t\tb += a\n\t\ta -= 1", 4),
        ("b = 0\n\tfor x in a:\n\t\tb += x", "for x in a:\n\t\tb = 0\n\t\tb += x", 2),
    ],
)
def test_one_edit_repairs_the_fault_on_its_line(wrong, right, line):
    expected = parse_without_pass(f"def f(a, b):\n\t{right}")
    variants = list_variants(f"def f(a, b):\n\t{wrong}", uses_arrays=True)
    assert line in {edit.line for edit, text in variants if parse_without_pass(text) == expected}


@pytest.mark.parametrize("exercise", ["perceptron_update", "autodiff"])
def test_nearly_all_edits_parse_and_stay_inside_the_statement(exercise):
    source = (REPOSITORY / "solutions" / f"{exercise}.py").read_text("utf-8")
    results = []
    for node in ast.parse(source).body:
        text = ast.unparse(node)
        for edit, variant in list_variants(text)[::7]:
            assert 0 <= edit.line <= text.count("\n") + 1
            results.append(parse_without_pass(variant) is not None)
    assert sum(results) > 0.95 * len(results) > 20
