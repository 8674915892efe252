"""Setting up the assignment for each tool, and grading a batch of programs with it.

Every peer runs in its local mode, which contacts no other machine.
"""

import ast
import csv
import json
import shutil
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from benchmarks.environments import Cost, Environment, install_grader
from benchmarks.programs import ASSIGNMENT, CYCLE_LENGTH, SOLUTION, Program

type Verdicts = tuple[Cost, list[bool]]  # A batch's cost, and whether each program got full marks.

_SOURCE = (ASSIGNMENT / "examples.py").read_text()
# Each example's name, the student's function that it takes, and its source.
EXAMPLES = [
    (node.name, node.args.args[0].arg, ast.get_source_segment(_SOURCE, node))
    for node in ast.parse(_SOURCE).body
    if isinstance(node, ast.FunctionDef)
]


def write_file(path: Path, text: str) -> Path:
    """Write `text` to `path`, creating its parents, and return `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def read_full_marks(sheet: Path, student_column: str) -> list[bool]:
    """Return whether each row of `sheet` has full marks, sorted by `student_column`."""
    with sheet.open(encoding="utf-8-sig", newline="") as stream:
        rows = sorted(csv.DictReader(stream), key=lambda row: row[student_column])
    return [float(row["score"]) == float(row["max_score"]) > 0 for row in rows]


class Tool(ABC):
    """A grading tool, installed and set up in `directory`."""

    title: str
    distribution: str  # The PyPI distribution whose version is reported.
    requirements: tuple[str, ...] = ()
    tests = "12 examples"
    target: int | None = None  # The target ratio of this tool's CPU time to grader's.
    max_submissions: int | None = CYCLE_LENGTH  # A peer costs the same for every submission.

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.solution = write_file(directory / "solutions" / "assignment.py", SOLUTION)
        self.environment = self.install()
        self.prepare_assignment()

    def install(self) -> Environment:
        """Install the tool and return its environment."""
        environment = Environment(self.distribution, self.directory)
        return environment.install(self.distribution, "numpy", *self.requirements)

    def write_submissions(self, programs: list[Program]) -> list[Path]:
        """Write each of `programs` to its own directory in a new batch directory."""
        batch = Path(tempfile.mkdtemp(dir=self.directory.parent))
        return [
            write_file(batch / f"s{index:05}" / "assignment.py", program.text).parent
            for index, program in enumerate(programs)
        ]

    @abstractmethod
    def prepare_assignment(self) -> None:
        """Perform the instructor's one-time setup."""

    @abstractmethod
    def grade(self, programs: list[Program]) -> Verdicts: ...


class Grader(Tool):
    title = "grader grade"
    distribution = "grader-framework"
    tests = "3 x 100 + 4"
    max_submissions = None

    def install(self) -> Environment:
        return install_grader(self.directory)

    def prepare_assignment(self) -> None:
        checks = self.directory / "exercises" / "checks"
        write_file(checks / "test_assignment.py", (ASSIGNMENT / "properties_grader.py").read_text())
        shutil.copy(ASSIGNMENT / "strategies.py", checks)
        self.setup_cost = self.environment.run("grader", "build").cost

    def grade(self, programs: list[Program]) -> Verdicts:
        batch = self.write_submissions(programs)[0].parent
        out = batch.with_suffix(".grades")
        shutil.rmtree(self.directory / "solutions" / "private", ignore_errors=True)  # Record them.
        run = self.environment.run("grader", "grade", batch, "--out", out, "--jobs", 1)
        return run.cost, read_full_marks(out / "grades.csv", "student")

    def measure_cold_check(self) -> Cost:
        (student,) = self.write_submissions([Program(SOLUTION)])
        shutil.copytree(self.directory / "exercises", student / "exercises")
        (student / "assignment.py").replace(student / "exercises" / "assignment.py")
        return self.environment.measure_median("grader", "run", "--fail-under", 100, cwd=student)


class Pytest(Tool):
    title = distribution = "pytest"
    target = 24

    def prepare_assignment(self) -> None:
        fixtures = "".join(
            f"@pytest.fixture(scope='session')\ndef {name}(): return assignment.{name}\n"
            for name in sorted({function for _, function, _ in EXAMPLES})
        )
        write_file(self.directory / "tests/conftest.py", f"import assignment, pytest\n{fixtures}")
        write_file(self.directory / "tests" / "test_assignment.py", self.build_test_file())

    def build_test_file(self) -> str:
        return _SOURCE

    def grade(self, programs: list[Program]) -> Verdicts:
        command = ["pytest", "-q", "--tb=line", "-p", "no:cacheprovider", "tests"]
        runs = [
            self.environment.run(*command, statuses=(0, 1), PYTHONPATH=str(student))
            for student in self.write_submissions(programs)
        ]
        return Cost.compute_total(run.cost for run in runs), [run.status == 0 for run in runs]


class Hypothesis(Pytest):
    title = "pytest + Hypothesis"
    distribution = "hypothesis"
    requirements = ("pytest",)
    tests = Grader.tests
    target = 75

    def build_test_file(self) -> str:
        for helper in ("strategies.py", "solution.py"):
            shutil.copy(ASSIGNMENT / helper, self.directory / "tests")
        gates = [text for _, name, text in EXAMPLES if name.endswith(("_gate", "_network"))]
        return "\n\n".join([(ASSIGNMENT / "properties_hypothesis.py").read_text(), *gates])


class Check50(Tool):
    title = distribution = "check50"
    target = 5

    def prepare_assignment(self) -> None:
        checks = "".join(
            f"@check50.check()\ndef check_{name}():\n    {name!r}\n    run({name}, {function!r})\n"
            for name, function, _ in EXAMPLES
        )
        run = (
            "def run(test, function):\n"
            "    try: test(getattr(check50.py.import_('assignment.py'), function))\n"
            "    except (AssertionError, ValueError) as error: raise check50.Failure(str(error))\n"
        )
        source = f"{_SOURCE}import check50.py\n{run}{checks}"
        write_file(self.directory / "checks" / ".cs50.yml", "check50: true\n")
        write_file(self.directory / "checks" / "__init__.py", source)

    def grade(self, programs: list[Program]) -> Verdicts:
        # Without --dev and --offline, check50 uploads the submission and checks for updates.
        command = ["check50", self.directory / "checks", "--dev", "--offline"]
        command += ["--log-level", "warning", "--output", "json"]
        runs = [
            self.environment.run(*command, cwd=student, statuses=(0, 1))
            for student in self.write_submissions(programs)
        ]
        verdicts = [all(r["passed"] for r in json.loads(run.output)["results"]) for run in runs]
        return Cost.compute_total(run.cost for run in runs), verdicts


class Nbgrader(Tool):
    title = "nbgrader autograde"
    distribution = "nbgrader"
    target = 15

    def prepare_assignment(self) -> None:
        def make_cell(name: str, text: str, **role: object) -> nbformat.NotebookNode:
            metadata = {"schema_version": 3, "grade_id": name, "task": False, **role}
            return new_code_cell(text, metadata={"nbgrader": metadata})

        test = {"grade": True, "solution": False, "locked": True, "points": 1}
        cells = [
            make_cell("answer", SOLUTION, grade=False, solution=True, locked=False),
            *(make_cell(name, f"{text}\n{name}({arg})", **test) for name, arg, text in EXAMPLES),
        ]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        notebook = new_notebook(cells=cells, metadata={"kernelspec": kernel})
        self.course = self.directory / "course"
        write_file(self.course / "source" / "one" / "work.ipynb", nbformat.writes(notebook))
        write_file(self.course / "nbgrader_config.py", "c.CourseDirectory.course_id = 'benchmark'")
        self.environment.run("nbgrader", "generate_assignment", "one", cwd=self.course)

    def grade(self, programs: list[Program]) -> Verdicts:
        course = Path(tempfile.mkdtemp(dir=self.directory))
        shutil.copytree(self.course, course, dirs_exist_ok=True)
        notebook = nbformat.read(course / "release" / "one" / "work.ipynb", as_version=4)
        for index, program in enumerate(programs):
            notebook.cells[0].source = program.text
            path = course / "submitted" / f"s{index:05}" / "one" / "work.ipynb"
            write_file(path, nbformat.writes(notebook))
        run = self.environment.run("nbgrader", "autograde", "one", cwd=course)
        self.environment.run("nbgrader", "export", cwd=course)
        return run.cost, read_full_marks(course / "grades.csv", "student_id")


class OtterRun(Tool):
    title = "otter run"
    distribution = "otter-grader"
    requirements = ("otter-grader[grading]",)
    target = 50

    def prepare_assignment(self) -> None:
        header = "import numpy as np\nfrom otter.test_files import test_case\nOK_FORMAT = False\n"
        for function in {function for _, function, _ in EXAMPLES}:
            cases = [f"@test_case(points=1)\n{t}\n" for _, f, t in EXAMPLES if f == function]
            text = f"{header}name = {function!r}\n{''.join(cases)}"
            write_file(self.directory / "tests" / f"{function}.py", text)
        self.environment.run("otter", "generate")

    def grade(self, programs: list[Program]) -> Verdicts:
        costs, verdicts = [], []
        for student in self.write_submissions(programs):
            path = student / "assignment.py"
            costs.append(self.environment.run("otter", "run", path, "-o", student).cost)
            tests = json.loads((student / "results.json").read_text())["tests"]
            verdicts.append(sum(test.get("score", 0) for test in tests) == len(EXAMPLES))
        return Cost.compute_total(costs), verdicts

    def measure_cold_check(self) -> Cost:
        return self.environment.measure_median("otter", "check", self.solution, repeats=3)


class OtterApi(OtterRun):
    """Otter's fastest mode without Docker: one process grades the whole batch."""

    title = "otter.api, in one process"
    target = None
    max_submissions = CYCLE_LENGTH // 2

    def grade(self, programs: list[Program]) -> Verdicts:
        script = (
            "import sys\nfrom otter.api import grade_submission\n"
            "for work in sys.argv[1:]: print(grade_submission(work, quiet=True).total)"
        )
        files = [student / "assignment.py" for student in self.write_submissions(programs)]
        run = self.environment.run("python", "-c", script, *files)
        return run.cost, [float(score) == len(EXAMPLES) for score in run.output.split()]


TOOLS: dict[str, type[Tool]] = {
    "grader": Grader,
    "hypothesis": Hypothesis,
    "pytest": Pytest,
    "check50": Check50,
    "nbgrader": Nbgrader,
    "otter": OtterRun,
    "otter-api": OtterApi,
}
