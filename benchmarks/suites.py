"""`python -m benchmarks.suites`: unchanged unittest files, beside a fresh pytest per student."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import click

from benchmarks.environments import Cost, Environment, install_grader
from benchmarks.output import describe_hardware, format_cost, print_row, print_table
from benchmarks.peers import format_ratio
from benchmarks.tools import read_full_marks, write_file

TARGET = 15
PYTEST_SAMPLE = 20  # A fresh pytest costs the same for every student.


@dataclass(frozen=True)
class Suite:
    """A solution, the bodies of its test methods, and (old, new) edits that break it."""

    title: str
    solution: str
    tests: list[str]
    bugs: list[tuple[str, str]]

    def render_tests(self) -> str:
        """Return the test file."""
        methods = (
            f"    def test_{i}(self):\n        {body}\n" for i, body in enumerate(self.tests)
        )
        header = "import unittest\nfrom work import *\n\nclass WorkTest(unittest.TestCase):\n"
        return header + "".join(methods)

    def render_submission(self, index: int) -> str:
        """Return the distinct program of student `index`. Every second one has a bug."""
        text = self.solution
        if index % 2:
            text = text.replace(*self.bugs[index // 2 % len(self.bugs)])
        return text.replace("result", f"result_{index}")


SUITES = [
    Suite(
        "Functions, 30 tests",
        "from itertools import groupby\n"
        "def encode(text):\n"
        "    result = [(len(list(run)), letter) for letter, run in groupby(text)]\n"
        "    return ''.join(f'{n}{c}' if n > 1 else c for n, c in result)\n",
        [
            f"self.assertEqual(encode({'a' * n + 'b' + 'c' * m!r}), '{n}ab{m}c')"
            for n in range(2, 12)
            for m in (3, 4, 5)
        ],
        [("n > 1", "n > 2"), ("{n}{c}", "{c}{n}"), ("groupby(text)", "groupby(text[:14])")],
    ),
    Suite(
        "A class, 30 tests",
        "class Queue:\n"
        "    def __init__(self, capacity):\n"
        "        self.items, self.capacity = [], capacity\n"
        "    def push(self, item):\n"
        "        self.items = [*self.items, item][-self.capacity:]\n"
        "    def pop(self):\n"
        "        result = self.items.pop(0)\n"
        "        return result\n",
        [
            f"queue = Queue({size}); [queue.push(n) for n in range({count})]; "
            f"self.assertEqual(queue.pop(), {max(count - size, 0)})"
            for size in range(1, 7)
            for count in range(1, 6)
        ],
        [("pop(0)", "pop()"), ("[-self.capacity:]", "[:self.capacity]"), ("*self.items, ", "")],
    ),
    Suite(
        "numpy, 20 tests",
        "import numpy as np\n"
        "def softmax(rows):\n"
        "    result = np.exp(rows - rows.max(axis=1, keepdims=True))\n"
        "    return result / result.sum(axis=1, keepdims=True)\n",
        [
            f"rows = np.sin(np.arange({n * 20})).reshape({n}, 20); powers = np.exp(rows); "
            "np.testing.assert_allclose(softmax(rows), powers / powers.sum(1)[:, None])"
            for n in range(1, 21)
        ],
        [("sum(axis=1, keepdims=True)", "sum()"), ("np.exp(", "np.exp2("), ("rows - ", "-rows - ")],
    ),
]


def measure_suite(
    suite: Suite, grader: Environment, pytest: Environment, directory: Path, count: int
) -> tuple[Cost, Cost]:
    """Return the cost of `count` students with `grader`, and of PYTEST_SAMPLE with `pytest`."""
    write_file(directory / "source" / "work.py", suite.solution)
    write_file(directory / "source" / "test_work.py", suite.render_tests())
    tests = write_file(directory / "tests" / "test_work.py", suite.render_tests())
    paths = [
        write_file(directory / "class" / f"s{index:05}" / "work.py", suite.render_submission(index))
        for index in range(count)
    ]
    grader.run("grader", "import", "source", "--course", "course", cwd=directory)
    command = ["grader", "grade", "class", "--out", "grades", "--course", "course", "--jobs", 1]
    cost = grader.run(*command, cwd=directory).cost
    command = ["pytest", "-q", "--tb=line", "-p", "no:cacheprovider", tests]
    runs = [
        pytest.run(*command, statuses=(0, 1), PYTHONPATH=str(path.parent))
        for path in [paths[0], *paths[:PYTEST_SAMPLE]]
    ][1:]
    verdicts = read_full_marks(directory / "grades" / "grades.csv", "student")
    if verdicts[: len(runs)] != [run.status == 0 for run in runs]:
        raise click.ClickException(f"{suite.title}: the verdicts differ from those of pytest.")
    return cost, Cost.compute_total(run.cost for run in runs)


@click.command()
@click.option("--students", type=click.IntRange(min=PYTEST_SAMPLE), default=300, show_default=True)
def main(students: int) -> None:
    """Time a class on each of three imported suites."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        grader = install_grader(scratch)
        pytest = Environment("pytest", scratch).install("pytest", "numpy")
        print(describe_hardware())
        print_table(["Suite", "CPU s each", "Wall s each", "Peak MB", "pytest CPU s", "Ratio"])
        for index, suite in enumerate(SUITES):
            ours, theirs = measure_suite(suite, grader, pytest, scratch / str(index), students)
            baseline = theirs.cpu / PYTEST_SAMPLE
            ratio = format_ratio(baseline / (ours.cpu / students), TARGET)
            print_row(suite.title, *format_cost(ours, per=students), f"{baseline:.3f}", ratio)


if __name__ == "__main__":
    main()
