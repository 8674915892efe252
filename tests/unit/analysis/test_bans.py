"""Which code violates a ban, and which bans are refused."""

import pytest

from grader.analysis.bans import explain_invalid_ban, find_violations
from grader.analysis.dependencies import DependencyGraph
from grader.model.submission import Program, SourceCell, Submission

GIVEN = "def f(x):\n    for i in sorted(x):\n        raise NotImplementedError\n"


def is_violated(source, ban, stub="", **helpers):
    files = {f"{name}.py": text for name, text in {"work": source, **helpers}.items()}
    programs = {file: Program([SourceCell(file, text)]) for file, text in files.items()}
    graph = DependencyGraph(Submission(programs, {"work": "work.py"}))
    return ban in find_violations(graph.find_dependencies("work.py", ["f"]), [ban], stub)


@pytest.mark.parametrize(
    ("ban", "source"),
    [
        ("for", "def f(x):\n    for i in x: pass"),
        ("for", "f = lambda x: [i for i in x]"),
        ("while", "def g():\n    while 0: pass\ndef f(): g()"),
        ("loop", "T = {}\nfor i in range(3): T[i] = i\ndef f(x): return T[x]"),
        ("comprehension", "def f(x): return sum(i for i in x)"),
        ("**", "def f(x):\n    x **= 2"),
        ("recursion", "def g(x): return f(x)\ndef f(x): return g(x)"),
        ("numpy.square", "import numpy\nxp = numpy\ndef f(x): return xp.square(x)"),
        (
            "numpy.square",
            "import numpy as np\ndef f(x):\n    a, b = np, 1\n    c = a\n    c.square(x)",
        ),
        ("numpy.square", "import numpy as np\ndef f(x, xp=np): return getattr(xp, 'square')(x)"),
        ("numpy.square", "from numpy import square as f"),
        ("numpy.linalg.norm", "import numpy.linalg\ndef f(x): return numpy.linalg.norm(x)"),
        ("sorted", "old = lambda x: sorted(x)\nf = old\nold = None"),
    ],
)
def test_use_is_found(ban, source):
    assert is_violated(source, ban)


@pytest.mark.parametrize(
    ("ban", "source"),
    [
        ("for", "def f(x): return x\nfor x in range(3): print(f(x))"),
        ("for", "def f(x): return 'for'  # for"),
        ("loop", "def f(x): return [i for i in x]"),
        ("recursion", "class f(dict):\n    def __init__(self): super().__init__()"),
        ("sorted", "import numpy as np\nnp.save('a', sorted([]))\ndef f(x): return np.sort(x)"),
        ("numpy.square", "import numpy as np\ndef square(x): return x\ndef f(x): square(np.e)"),
    ],
)
def test_other_code_is_allowed(ban, source):
    assert not is_violated(source, ban)


def test_use_in_a_helper_module_is_found():
    helper = "def good(x): return x\ndef bad(x): return sorted(x)"
    assert is_violated("import tools\ndef f(x): tools.bad(x)", "sorted", tools=helper)
    assert not is_violated("import tools\ndef f(x): tools.good(x)", "sorted", tools=helper)


@pytest.mark.parametrize("ban", ["for", "sorted"])
def test_given_lines_are_exempt(ban):
    assert not is_violated(GIVEN.replace("raise NotImplementedError", "print(i)"), ban, GIVEN)
    assert is_violated(
        GIVEN.replace("raise NotImplementedError", "for j in sorted(i): 0"), ban, GIVEN
    )


@pytest.mark.parametrize(
    "ban",
    ["np.sort", "list.sort", "sort", "numpy.sqare", "else", "for loop", "loops", "", ["a"], len],
)
def test_unenforceable_ban_is_refused(ban):
    assert explain_invalid_ban(ban)


@pytest.mark.parametrize("ban", ["for", "sorted", ".sort", "numpy.sort", "not_installed.sort"])
def test_enforceable_ban_is_accepted(ban):
    assert explain_invalid_ban(ban) is None
