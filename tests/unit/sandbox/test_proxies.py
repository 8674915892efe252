"""A sequence of operations gives the same outcomes through proxies as in one process."""

import contextlib
import copy
import operator
import sys
import types

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.analysis.interface import Interface
from grader.model.course import Course
from grader.model.submission import Program, SourceCell, Submission
from grader.rpc.protocol import AnalyzeRequest
from grader.sandbox.client import WorkerClient
from grader.sandbox.fork_server import ForkServer
from grader.sandbox.rpc_client import RpcClient
from grader.sandbox.transport import WorkerTransport

SOURCE = """
import collections, dataclasses, enum

Pair = collections.namedtuple("Pair", "first second")

class Failure(ValueError):
    pass

class Color(enum.IntEnum):
    RED = 1

class Bag(dict):
    def __missing__(self, key): return 0

class Stack(list):
    def peek(self): return self[-1]

class Name(str):
    def upper(self): return "overridden"

@dataclasses.dataclass(order=True, unsafe_hash=True)
class Number:
    first: int
    def __add__(self, other): return Number(self.first + int(other))
    def __rsub__(self, other): return Number(int(other) - self.first)
    def __int__(self): return self.first
    def __neg__(self): raise Failure(self.first, "negative")
    def __bool__(self): return self.first > 1

class Queue:
    first = "class attribute"
    def __init__(self, items): self.items = items
    def __repr__(self): return f"Queue({self.items!r})"
    def __len__(self): return len(self.items)
    def __getitem__(self, index): return self.items[index]
    def __setitem__(self, index, value): self.items[index] = value
    def __iadd__(self, value):
        self.items.append(value)
        return self
    def append(self, value): self.items.append(value)

def identity(value): return value

def extend(values, value):
    values.append(value)
    return len(values)

def apply(function, value): return function(value)
"""
FACTORIES = [
    lambda m: m.Pair(1, [2]),
    lambda m: m.Color.RED,
    lambda m: m.Bag(a=1),
    lambda m: m.Stack([1, 2]),
    lambda m: m.Name("ab"),
    lambda m: m.Number(1),
    lambda m: m.Number(2),
    lambda m: m.Queue([0, 1]),
    lambda m: m.Failure("a", 1),
    lambda m: m.identity(np.arange(2)),
    lambda m: [0],
    lambda m: 0,
    lambda m: "a",
]
OPERATIONS = [
    *(lambda m, a, b, f=f: f(a, b) for f in (operator.add, operator.sub, operator.iadd)),
    *(lambda m, a, b, f=f: f(a, b) for f in (operator.eq, operator.ne, operator.lt, operator.is_)),
    *(lambda m, a, b, f=f: f(a, b) for f in (operator.contains, operator.getitem)),
    *(lambda m, a, b, f=f: f(a) for f in (len, bool, int, str, list, operator.neg)),
    *(lambda m, a, b, f=f: f(a) for f in (copy.copy, copy.deepcopy, callable)),
    *(lambda m, a, b, n=n: getattr(a, n) for n in ("first", "second", "args")),
    lambda m, a, b: hash(a) == hash(copy.copy(a)) if isinstance(a, m.Number | tuple) else None,
    lambda m, a, b: [isinstance(a, kind) for kind in (m.Pair, m.Number, list, int, ValueError)],
    lambda m, a, b: type(a).__name__,
    lambda m, a, b: a.append(1),
    lambda m, a, b: a.items.append(2),
    lambda m, a, b: a.peek(),
    lambda m, a, b: a.upper(),
    lambda m, a, b: setattr(a, "first", 3),
    lambda m, a, b: operator.setitem(a, 0, 4),
    lambda m, a, b: m.identity(a) is a or isinstance(a, int | str | tuple | float | np.generic),
    lambda m, a, b: m.extend(a, 5),
    lambda m, a, b: m.Queue(a) if type(a) is list else None,
    lambda m, a, b: m.apply(lambda value: [value, b], a),
]


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    submission = Submission({"m.py": Program([SourceCell("m.py", SOURCE)])}, {"m": "m.py"})
    with (
        ForkServer(Course(tmp_path_factory.mktemp("course"))) as server,
        contextlib.closing(WorkerClient(server, AnalyzeRequest(submission, {"m": []}))) as client,
    ):
        yield client


def run_steps(module, steps):
    """Return the outcome of each step, and then the final state of every value."""
    values, outcomes = [make(module) for make in FACTORIES], []
    for operation, left, right in steps:
        a, b = values[left % len(values)], values[right % len(values)]
        try:
            result = OPERATIONS[operation](module, a, b)
        except Exception as error:
            outcomes.append(
                [kind.__name__ for kind in type(error).__mro__ if kind.__name__ != "Proxy"]
            )
        else:
            outcomes.append(repr(result))
            values += [] if type(result) in (bool, int, str, type(None)) else [result]
    return outcomes, list(map(repr, values))


indexes = st.integers(0, len(FACTORIES) + 3)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, len(OPERATIONS) - 1), indexes, indexes), max_size=12))
def test_operations_agree_with_plain_python(worker, steps):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "m", module := types.ModuleType("m"))
        exec(SOURCE, vars(module))
        expected = run_steps(module, steps)
    worker.start_check("m", pure=False, seconds=10, max_bytes=2**20)
    client = RpcClient(Interface([], [], []), WorkerTransport(worker), share=True)
    assert run_steps(client.module, steps) == expected
