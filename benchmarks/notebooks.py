"""`python -m benchmarks.notebooks`: one class of notebooks under grader, otter and nbgrader."""

import csv
import json
import tempfile
from pathlib import Path

import click
import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_raw_cell

from benchmarks.environments import Cost, Environment, install_grader
from benchmarks.output import NOISE_WARNING, describe_hardware, format_cost, print_row, print_table
from benchmarks.tools import write_file

SETUP = """\
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

days = np.arange(3650)
weather = pd.DataFrame({"town": days % 5, "rain": days * 37 % 101, "heat": days * 13 % 29})
weather.plot.scatter("heat", "rain");"""
# The solution, a mistake, a public test and a hidden test.
QUESTIONS = [
    (
        "total = weather.rain.sum()",
        "total = weather.heat.sum()",
        "total > 0",
        "total == (days * 37 % 101).sum()",
    ),
    (
        "wet = weather[weather.rain > 50]",
        "wet = weather[weather.rain >= 50]",
        "wet.shape[1] == 3",
        "wet.rain.min() == 51",
    ),
    (
        "means = weather.groupby('town').rain.mean()",
        "means = weather.groupby('heat').rain.mean()",
        "len(means) == 5",
        "np.isclose(means.mean(), weather.rain.mean())",
    ),
    (
        "scale = lambda x: (x - x.mean()) / x.std()",
        "scale = lambda x: x - x.mean()",
        "np.isclose(scale(days).mean(), 0)",
        "np.isclose(scale(days).std(), 1)",
    ),
    (
        "clip = lambda x: min(max(x, 0), 9)",
        "clip = lambda x: max(x, 0)",
        "clip(-1) == 0",
        "[clip(x) for x in (3, 12)] == [3, 9]",
    ),
    (
        "rmse = lambda a, b: np.mean((a - b) ** 2) ** 0.5",
        "rmse = lambda a, b: np.mean(a - b)",
        "rmse(days, days) == 0",
        "np.isclose(rmse(days, days + 2), 2)",
    ),
]
METADATA = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}

type Outcome = tuple[Cost, list[float]]  # With each student's score.


def build_otter_source() -> str:
    """Return the assignment in otter's markup."""
    cells = [
        new_raw_cell("# ASSIGNMENT CONFIG\nexport_cell: false\nrun_tests: false"),
        new_code_cell(SETUP),
    ]
    for index, (solution, _, public, hidden) in enumerate(QUESTIONS):
        cells += [
            new_raw_cell(f"# BEGIN QUESTION\nname: q{index}\npoints: 2"),
            new_markdown_cell(f"Question {index}"),
            new_raw_cell("# BEGIN SOLUTION"),
            new_code_cell(f"# BEGIN SOLUTION\n{solution}\n# END SOLUTION"),
            *map(new_raw_cell, ["# END SOLUTION", "# BEGIN TESTS"]),
            *map(new_code_cell, [f"assert {public}", f"# HIDDEN\nassert {hidden}"]),
            *map(new_raw_cell, ["# END TESTS", "# END QUESTION"]),
        ]
    return nbformat.writes(new_notebook(cells=cells, metadata=METADATA))


def build_nbgrader_source() -> str:
    """Return the assignment in nbgrader's markup."""

    def make_cell(name: str, text: str, *, is_test: bool) -> nbformat.NotebookNode:
        role = {"grade": is_test, "solution": not is_test, "locked": is_test, "task": False}
        role |= {"schema_version": 3, "grade_id": name} | ({"points": 1} if is_test else {})
        return new_code_cell(text, metadata={"nbgrader": role})

    cells = [new_code_cell(SETUP)]
    for index, (solution, _, public, hidden) in enumerate(QUESTIONS):
        hidden_text = f"### BEGIN HIDDEN TESTS\nassert {hidden}\n### END HIDDEN TESTS"
        cells += [
            new_markdown_cell(f"Question {index}"),
            make_cell(f"q{index}", solution, is_test=False),
            make_cell(f"public{index}", f"assert {public}", is_test=True),
            make_cell(f"hidden{index}", hidden_text, is_test=True),
        ]
    return nbformat.writes(new_notebook(cells=cells, metadata=METADATA))


def write_class(released: Path, directory: Path, student_count: int) -> list[Path]:
    """Fill in `released` for each student. Six of every seven make one mistake."""
    paths = []
    for student in range(student_count):
        notebook = nbformat.read(released, as_version=4)
        blanks = [c for c in notebook.cells if c.source.startswith(("...", "# YOUR CODE"))]
        for index, (cell, (solution, mistake, *_)) in enumerate(
            zip(blanks, QUESTIONS, strict=True)
        ):
            cell.source = f"{mistake if student % 7 == index else solution}\nstudent = {student}"
        paths.append(
            write_file(directory / f"s{student:05}/hw/hw.ipynb", nbformat.writes(notebook))
        )
    return paths


def read_scores(path: Path, student_column: str) -> list[float]:
    """Return the scores in the CSV file `path`, ordered by `student_column`."""
    with path.open(encoding="utf-8-sig") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row[student_column])
    return [float(row["score"]) for row in rows]


def grade_with_otter(directory: Path, environment: Environment, count: int) -> tuple[Outcome, Path]:
    """Return the outcome of `otter run` on `count` notebooks, and the notebook that it released."""
    source = write_file(directory / "hw.ipynb", build_otter_source())
    environment.run("otter", "assign", source, directory / "dist", "--no-pdfs")
    (bundle,), released = (
        directory.glob("dist/autograder/*.zip"),
        directory / "dist/student/hw.ipynb",
    )
    costs, scores = [], []
    for path in write_class(released, directory / "submitted", count):
        costs.append(environment.run("otter", "run", path, "-a", bundle, "-o", path.parent).cost)
        tests = json.loads(path.with_name("results.json").read_text())["tests"]
        scores.append(sum(test.get("score", 0) for test in tests))
    return (Cost.compute_total(costs), scores), released


def grade_with_nbgrader(
    directory: Path, environment: Environment, count: int
) -> tuple[Outcome, Path]:
    """Return the outcome of `nbgrader autograde` on `count` notebooks, and the one it released."""
    write_file(directory / "source/hw/hw.ipynb", build_nbgrader_source())
    write_file(directory / "nbgrader_config.py", "c.CourseDirectory.course_id = 'benchmark'")
    environment.run("nbgrader", "generate_assignment", "hw", cwd=directory)
    write_class(released := directory / "release/hw/hw.ipynb", directory / "submitted", count)
    cost = environment.run("nbgrader", "autograde", "hw", cwd=directory).cost
    environment.run("nbgrader", "export", cwd=directory)
    return (cost, read_scores(directory / "grades.csv", "student_id")), released


def grade_with_grader(
    course: Path, environment: Environment, released: Path, count: int
) -> Outcome:
    """Return the outcome of `grader grade` on `count` copies of a peer's `released` notebook."""
    directory = Path(tempfile.mkdtemp(dir=course.parent))
    write_class(released, directory / "class", count)
    options = ["--course", course, "--out", directory / "out", "--jobs", 1]
    cost = environment.run("grader", "grade", directory / "class", *options).cost
    return cost, read_scores(directory / "out/grades.csv", "student")


@click.command(help=__doc__)
@click.option("--submissions", default=7, help="The class that every tool grades.")
@click.option("--large", default=140, help="A second class, for grader alone.")
def main(submissions: int, large: int) -> None:
    print(describe_hardware())
    print_table(["Markup", "Tool", "Notebooks", "CPU s each", "Wall s each", "Peak MB", "Scores"])
    peers = [
        ("otter-grader", "otter-grader[grading]", "otter run", grade_with_otter, "hw.ipynb"),
        ("nbgrader", "nbgrader", "nbgrader autograde", grade_with_nbgrader, "source"),
    ]
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        grader = install_grader(Path(name), "pandas")
        for distribution, requirement, title, grade, source in peers:
            (directory := Path(name, distribution)).mkdir()
            peer = Environment(distribution, directory).install(requirement, "pandas", "matplotlib")
            for environment in (peer, grader):  # The first import builds matplotlib's font cache.
                environment.run("python", "-c", "import matplotlib.pyplot, pandas")
            (cost, expected), released = grade(directory, peer, submissions)
            markup = f"{distribution} {peer.get_version(distribution)}"
            print_row(markup, title, submissions, *format_cost(cost, submissions), expected[:7])
            grader.run("grader", "import", directory / source, "--course", directory / "course")
            grade_with_grader(
                directory / "course", grader, released, 1
            )  # Records the hidden tests.
            for count in (submissions, large):
                cost, scores = grade_with_grader(directory / "course", grader, released, count)
                is_same = all(a == b for a, b in zip(scores, expected, strict=False))
                verdict = "the same" if is_same else scores[:submissions]
                print_row("", "grader grade", count, *format_cost(cost, count), verdict)
    print(f"\n{NOISE_WARNING}")


if __name__ == "__main__":
    main()
