import pytest

from grader.analysis.bans import find_met_requirements
from grader.analysis.dependencies import ModuleIndex
from grader.model.submission import Program, SourceCell


@pytest.mark.parametrize(
    ("requirement", "source", "is_met"),
    [
        ("recursion", "def f(n): return g(n)\ndef g(n): return f(n)", True),
        ("recursion", "f = lambda n: n and f(n - 1)", True),
        ("recursion", "def f(n): return sum(map(f, n))", True),
        ("recursion", "def f(n):\n def g(k): return g(k)\n return g(n)", True),
        ("recursion", "def f(n): return n\ndef unused(): unused()", False),
        ("while", "def f(n): return 'while'  # while", False),
        ("comprehension", "def f(n): return [i for i in n]", True),
        ("loop", "def f(n): return [i for i in n]", False),
        ("math.sqrt", "from math import sqrt as root\ndef f(n): return root(n)", True),
        ("math.sqrt", "from math import sqrt\ndef f(n): return sqrt and n", False),
        ("math.sqrt", "def f(n): return eval(n)", False),
        ("sorted", "def f(n): return map(sorted, n)", True),
        (".append", "def f(n): n.append(1)", True),
        ("helper", "def helper(): pass\ndef f(n): return helper()", True),
        ("helper", "from other import helper\ndef f(n): return helper()", True),
        ("helper", "def helper(): pass\ndef f(n): return n", False),
    ],
)
def test_find_met_requirements(requirement, source, is_met):
    statements = ModuleIndex(Program([SourceCell("a.py", source)])).find_dependencies(["f"])
    assert find_met_requirements(statements, [requirement], "") == [requirement] * is_met
