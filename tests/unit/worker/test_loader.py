"""The loader leaves the same values in a generated module as `import` does."""

import contextlib
import importlib
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import write_files

from grader.analysis.interface import Interface
from grader.model.course import Course
from grader.model.submission import Program, SourceCell, Submission
from grader.rpc.protocol import AnalyzeRequest
from grader.sandbox.client import WorkerClient
from grader.sandbox.fork_server import ForkServer
from grader.sandbox.rpc_client import RpcClient
from grader.sandbox.transport import WorkerTransport

HELPER = "items = [0]\ndef push(value):\n    items.append(value)\n    return len(items)\n"
PROLOGUE = '''"""Docstring."""
import random, sys, generated_helper as helper
random.seed(1)
a, b, c = [1], [2], [3]
class Base:
    def __init_subclass__(cls): c.append(cls.__name__)
def describe():
    values = {k: v for k, v in globals().items() if type(v) in (list, int, float, str, set)}
    values.pop("__file__"), values.pop("__conditional_annotations__", None)
    result = repr([values, helper.items, sys.modules[__name__].__annotations__, random.random()])
    a.append("changed by the call"), helper.push(9)
    return result
'''
TEMPLATES = [
    "{x} = {y}",
    "{x} = {y}[:] + [{n}]",
    "{x}.append({n}); {y} += [len({x})]",
    "{x}[0] = random.randrange(99)",
    "{x}, {y} = {y}, {x}",
    "for items in ({x}, {y}):\n    items.append({n})",
    "def f(target={x}):\n    target.append({n})\nf()",
    "def g():\n    global {x}\n    {x} = [{n}]\nunused = g()",
    "@{x}.append\nclass D: pass\n{x}[-1] = {n}",
    "class C{n}(Base):\n    {x}.reverse()",
    "setattr(sys.modules[__name__], '{x}', [{n}])",
    "exec('{x}.append({n})')",
    "{x}.append(helper.push({n}))",
    "from generated_helper import items as {x}, push",
    "from generated_helper import *",
    "try:\n    {x}[{n}]\nexcept IndexError:\n    {y}.append(0)\nfinally:\n    total = len({y})",
    "if __name__ == '__main__':\n    {x} = []\nelse:\n    {x}.append({n})",
    "count_{n}: int = len({x})",
    "temporary = {n}\ndel temporary",
    "[(last := v) for v in {x}]",
    "match {x}:\n    case [first, _, *rest]:\n        {y}.append(len(rest))",
    "'a string that is no docstring'",
]
names = st.sampled_from("abc")
statements = st.builds(
    str.format, st.sampled_from(TEMPLATES), x=names, y=names, n=st.integers(0, 5)
)


@pytest.fixture(scope="module")
def fork_server(tmp_path_factory):
    with ForkServer(Course(tmp_path_factory.mktemp("course"))) as server:
        yield server


def import_plainly(directory, files):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "dont_write_bytecode", True)
        patch.syspath_prepend(write_files(directory, files))
        try:
            return importlib.import_module("generated").describe()
        finally:
            del sys.modules["generated"], sys.modules["generated_helper"]


@settings(max_examples=120)
@given(body=st.lists(statements, max_size=12))
def test_loader_matches_import_in_every_check(fork_server, tmp_path_factory, body):
    files = {"generated.py": PROLOGUE + "\n".join(body), "generated_helper.py": HELPER}
    expected = import_plainly(tmp_path_factory.mktemp("plain"), files)
    programs = {file: Program([SourceCell(file, text)]) for file, text in files.items()}
    request = AnalyzeRequest(Submission(programs, {"generated": "generated.py"}), {})
    with contextlib.closing(WorkerClient(fork_server, request)) as worker:
        for _ in range(2):
            worker.start_check("generated", pure=False, seconds=10, max_bytes=2**20)
            client = RpcClient(Interface([], [], []), WorkerTransport(worker))
            assert client.module.describe() == expected
        assert worker.get_load_failures("generated") == []


@pytest.mark.parametrize(
    "source",
    [
        "def step(): return 1",
        "count = 0\ndef step():\n    global count\n    count += 1\n    return count",
        "seen = []\ndef step():\n    seen.append(1)\n    return len(seen)",
        "seen = ([],)\ndef step():\n    seen[0].append(1)\n    return len(seen[0])",
        "def step(seen=[]):\n    seen.append(1)\n    return len(seen)",
        "def step(*, seen={}):\n    seen[len(seen)] = 1\n    return len(seen)",
        "def step():\n    step.count = getattr(step, 'count', 0) + 1\n    return step.count",
        "class C:\n    count = 0\ndef step():\n    C.count += 1\n    return C.count",
        "def step():\n    global new\n    new = globals().get('new', 0) + 1\n    return new",
    ],
)
def test_each_check_gets_fresh_module_state(fork_server, source):
    submission = Submission({"m.py": Program([SourceCell("m.py", source)])}, {"m": "m.py"})
    with contextlib.closing(
        WorkerClient(fork_server, AnalyzeRequest(submission, {"m": []}))
    ) as worker:
        for _ in range(3):
            worker.start_check("m", pure=False, seconds=10, max_bytes=2**20)
            assert RpcClient(Interface([], [], []), WorkerTransport(worker)).module.step() == 1
