"""`python -m benchmarks.stdin_programs`: a class of programs, beside a subprocess for each case."""

import random
import tempfile
from pathlib import Path

import click

from benchmarks.environments import Environment, install_grader
from benchmarks.output import describe_hardware, format_cost, print_row, print_table
from benchmarks.tools import read_full_marks, write_file

CASE_COUNT = 20
BASELINE_SAMPLE = 8  # A subprocess costs the same for every student.
PROGRAMS = {
    "Plain Python": "numbers = [int(word) for word in input().split()]\n"
    "result = max(numbers) - min(numbers)\nprint(result)\n",
    "numpy": "import numpy as np\nnumbers = np.array(input().split(), int)\n"
    "result = max(numbers) - min(numbers)\nprint(result)\n",
}
BUGS = [("min(numbers)", "numbers[0]"), ("max(numbers)", "max(numbers[:-1])"), (" - ", " + ")]
# It runs every case, as `grader grade` must for partial points, and prints a verdict for each file.
BASELINE = """
import pathlib, subprocess, sys

def passes_case(program, path):
    with path.open() as stdin:
        done = subprocess.run([sys.executable, program], stdin=stdin, capture_output=True)
    expected = path.with_suffix(".ans").read_bytes()
    return not done.returncode and done.stdout.split() == expected.split()

cases = list(pathlib.Path("source").glob("*.in"))
for program in sys.argv[1:]:
    print(all([passes_case(program, path) for path in cases]))
"""


def measure_class(
    title: str, grader: Environment, plain: Environment, directory: Path, count: int
) -> None:
    """Print the cost of `count` variants of the program `title`, with `grader` and with `plain`."""
    solution, generator = PROGRAMS[title], random.Random(0)
    write_file(directory / "source" / "spread.py", solution)
    for index in range(CASE_COUNT):
        numbers = generator.sample(range(1, 1000), 5)
        write_file(directory / "source" / f"{index}.in", " ".join(map(str, numbers)) + "\n")
        write_file(directory / "source" / f"{index}.ans", f"{max(numbers) - min(numbers)}\n")
    paths = []
    for index in range(count):  # Every second student has a bug.
        text = solution.replace(*BUGS[index // 2 % len(BUGS)]) if index % 2 else solution
        path = directory / "class" / f"s{index:05}" / "spread.py"
        paths.append(write_file(path, text.replace("result", f"result_{index}")))
    grader.run("grader", "import", "source", "--course", "course", cwd=directory)
    command = ["grader", "grade", "class", "--out", "grades", "--course", "course", "--jobs", 1]
    ours = grader.run(*command, cwd=directory).cost
    theirs = plain.run("python", "-c", BASELINE, *paths[:BASELINE_SAMPLE], cwd=directory)
    verdicts = read_full_marks(directory / "grades" / "grades.csv", "student")
    if list(map(str, verdicts[:BASELINE_SAMPLE])) != theirs.output.split():
        raise click.ClickException(f"{title}: the verdicts differ from those of the subprocesses.")
    baseline = theirs.cost.cpu / BASELINE_SAMPLE
    ratio = f"{baseline / (ours.cpu / count):.1f}x"
    print_row(title, *format_cost(ours, per=count), f"{baseline:.3f}", ratio)


@click.command()
@click.option("--students", type=click.IntRange(BASELINE_SAMPLE), default=100, show_default=True)
def main(students: int) -> None:
    """Time a class on a program that reads standard input, with and without numpy."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        grader, plain = install_grader(scratch), Environment("numpy", scratch).install("numpy")
        print(describe_hardware())
        print_table(
            ["Program", "CPU s each", "Wall s each", "Peak MB", "Subprocess CPU s", "Ratio"]
        )
        for index, title in enumerate(PROGRAMS):
            measure_class(title, grader, plain, scratch / str(index), students)


if __name__ == "__main__":
    main()
