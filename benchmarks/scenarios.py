"""The scenarios of `python -m benchmarks.commands`. Each yields its rows of the table."""

import copy
import json
import shutil
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks import term, workloads
from benchmarks.environments import Cost, Environment
from benchmarks.programs import ASSIGNMENT, SOLUTION, Program, generate_submissions
from benchmarks.tools import Pytest, write_file
from benchmarks.workloads import CORE

KERNEL_LIMIT_MS = 25
ONLY_CORE = [word for name in CORE for word in ("--only", name)]


@dataclass(frozen=True)
class Size:
    """The dimensions of the scaled scenarios."""

    students: int
    exercises: int
    notebook_mb: int
    array_side: int


@dataclass(frozen=True)
class Row:
    """One row of the table."""

    label: str
    cost: Cost
    remark: str = ""


type Rows = Iterator[Row]


def make_per_item_row(label: str, cost: Cost, count: int, item: str = "student") -> Row:
    """Return the row `label`, whose remark is `cost` divided among `count` of `item`."""
    return Row(label, cost, f"{1000 * cost.cpu / count:.2f} ms of CPU per {item}")


def format_limit(value: float, limit: float, unit: str) -> str:
    """Format `value` in `unit`, and whether it is at most `limit`."""
    return f"{value:.2f}{unit} (at most {limit:g}, {'met' if value <= limit else 'MISSED'})"


class Workspace:
    """A scratch directory with grader installed, and the inputs that scenarios share."""

    def __init__(self, environment: Environment, directory: Path, size: Size) -> None:
        self.environment, self.directory, self.size = environment, directory, size

    def run(self, *arguments: object, cwd: Path) -> Cost:
        """Return the cost of one grader command with `arguments` in `cwd`."""
        return self.environment.run("grader", *arguments, cwd=cwd).cost

    def run_median(self, *arguments: object, cwd: Path) -> Cost:
        """Return the median cost of the grader command with `arguments` in `cwd`."""
        return self.environment.measure_median("grader", *arguments, cwd=cwd)

    def run_solved(self, *arguments: object, cwd: Path | None = None) -> Cost:
        """Return the median cost of `grader run` with `arguments`, which must earn full marks."""
        return self.run_median("run", *arguments, "--fail-under", 100, cwd=cwd or self.solved)

    def grade_core(self, source: Path, out: Path, *options: object) -> Cost:
        """Return the cost of grading the core exercises from `source` into `out` with `options`."""
        return self.run("grade", source, "--out", out, *ONLY_CORE, *options, cwd=self.course)

    def measure_latency(self, interface: str, exercise: str, function: str) -> tuple[float, Cost]:
        """Return the milliseconds from editing `function` to its result, and the session's cost."""
        script = Path(__file__).with_name("latency.py")
        run = self.environment.run("python", script, interface, exercise, function, cwd=self.solved)
        return 1000 * float(run.output), run.cost

    @cached_property
    def course(self) -> Path:
        return workloads.copy_builtin_course(self.directory / "course")

    @cached_property
    def solved(self) -> Path:
        return workloads.write_solved_release(self.course, self.directory / "solved")

    @cached_property
    def recording(self) -> Cost:
        """The cost of the first grading run, which records the private cases."""
        one = workloads.write_class(self.directory / "one", workloads.generate_core_class(1))
        return self.grade_core(one, self.directory / "one.grades")

    @cached_property
    def graded(self) -> tuple[Path, Path, Cost]:
        """A Canvas download of the core exercises, its output directory, and the one-core cost."""
        _ = self.recording
        form = (self.course / "exercises" / "answers.md").read_text("utf-8")
        submissions = [
            files | {"answers.md": form.replace("answer:**", f"answer:** Reason {index}.")}
            for index, files in enumerate(workloads.generate_core_class(self.size.students))
        ]
        download = workloads.write_download(self.directory / "class.zip", "Canvas", submissions)
        out = self.directory / "class.grades"
        return download, out, self.grade_core(download, out, "--jobs", 1)


def measure_startup(workspace: Workspace) -> Rows:
    """Measure `--help`, `run` and `init` against the import time of the main dependencies."""
    script = "import numpy, pytest, hypothesis"
    imports = workspace.environment.measure_median("python", "-c", script)
    yield Row(f'`python -c "{script}"`', imports)
    cost = workspace.run_median("--help", cwd=workspace.solved)
    yield Row("`--help`", cost, format_limit(cost.wall / imports.wall, 0.5, "x the imports"))
    for name in CORE:
        cost = workspace.run_solved(name)
        ratio = format_limit(cost.wall / imports.wall, 2, "x the imports")
        yield Row(f"`run {name}`", cost, f"{ratio}; {format_limit(cost.peak_mb, 200, ' MB')}")
    cost = workspace.run_solved()
    yield Row("`run`, the whole course", cost, format_limit(cost.wall, 3, " s"))
    yield Row("`init`", workspace.run("init", "fresh", cwd=workspace.directory))


def measure_build(workspace: Workspace) -> Rows:
    """Measure recording cases from scratch and with nothing changed."""
    course = workloads.copy_builtin_course(workspace.directory / "unbuilt")
    shutil.rmtree(course / "exercises" / "cases")
    yield Row("`build`, the whole course", workspace.run("build", cwd=course))
    yield Row("`build`, nothing changed", workspace.run("build", cwd=course))
    yield Row("First `grade` of the core modules, recording private cases", workspace.recording)


def measure_verify(workspace: Workspace) -> Rows:
    """Measure `verify` on the built-in course."""
    cost = workspace.run("verify", cwd=workspace.course)
    yield Row("`verify`, the whole course", cost, format_limit(cost.wall, 120, " s"))


def measure_release(workspace: Workspace) -> Rows:
    """Measure `release` on the built-in course."""
    cost = workspace.run("release", workspace.directory / "release.zip", cwd=workspace.course)
    yield Row("`release`, which verifies first", cost)


def measure_grade(workspace: Workspace) -> Rows:
    """Measure `grade` on one core against a pytest run, then with nothing changed."""
    students = workspace.size.students
    pytest = Pytest(workspace.directory / "pytest")
    peer = Cost.compute_median(pytest.grade([Program(SOLUTION)])[0] for _ in range(7))
    yield Row("One fresh pytest run of 12 fixed examples", peer)
    download, out, cost = workspace.graded
    ratio = format_limit(cost.cpu / students / peer.cpu, 1, "x that pytest run")
    label = f"`grade`, {students} students of the core modules"
    row = make_per_item_row(f"{label}, one core", cost, students)
    yield copy.replace(row, remark=f"{row.remark}; {ratio}")
    cost = workspace.grade_core(download, out)
    yield make_per_item_row(f"{label}, nothing changed", cost, students)


def measure_class_kinds(workspace: Workspace) -> Rows:
    """Measure `grade` on two cores, and on classes with libraries, slow cells or endless loops."""
    whole_class = [program.text for program in generate_submissions(workspace.size.students)]
    texts = whole_class[: len(whole_class) // 10]
    imports = "import pandas\nimport sklearn.linear_model\nimport matplotlib.pyplot\n"
    endless = "def and_gate():\n    while True:\n        pass\n"
    slow = "total = sum(n * n for n in range(3_000_000))\n"
    kinds = {
        "one core": ("", whole_class, 1),
        "two cores": ("", whole_class, 2),
        "importing pandas, scikit-learn and matplotlib": (imports, [imports + t for t in texts], 1),
        "with a slow top-level statement": ("", [text + slow for text in texts], 1),
        "a tenth looping for ever": (
            "",
            [t + endless * (i % 10 == 0) for i, t in enumerate(texts)],
            1,
        ),
    }
    for index, (label, (header, sources, jobs)) in enumerate(kinds.items()):
        course = workspace.directory / f"kind-{index}"
        write_file(course / "solutions" / "work.py", header + SOLUTION)
        write_file(
            course / "exercises/checks/test_work.py",
            (ASSIGNMENT / "properties_grader.py").read_text(),
        )
        shutil.copy(ASSIGNMENT / "strategies.py", course / "exercises" / "checks")
        workspace.run("build", cwd=course)
        work = workloads.write_class(course / "class", [{"work.py": text} for text in sources])
        cost = workspace.run("grade", work, "--out", "grades", "--jobs", jobs, cwd=course)
        yield make_per_item_row(f"`grade`, {len(sources)} students, {label}", cost, len(sources))


def measure_archives(workspace: Workspace) -> Rows:
    """Measure `grade` on each download layout."""
    students = workspace.size.students
    course = workloads.write_repeated_course(workspace.directory / "small", 1)
    workspace.run("build", cwd=course)
    programs = generate_submissions(students)
    submissions = [{"part_00.py": workloads.rename_functions(p.text, 0)} for p in programs]
    first = workloads.write_class(course / "first", submissions[:1])
    workspace.run("grade", first, "--out", "first.grades", cwd=course)
    sources = {"directory": workloads.write_class(course / "directory", submissions)}
    for lms in workloads.DOWNLOADS:
        sources[f"{lms} zip"] = workloads.write_download(course / f"{lms}.zip", lms, submissions)
    for kind, source in sources.items():
        out = source.with_suffix(".grades")
        cost = workspace.run("grade", source, "--out", out, cwd=course)
        assert len(list(out.glob("results/*.json"))) == students, f"{kind} was misread"
        label = f"`grade`, a {kind} of {students} small assignments, all cores"
        yield make_per_item_row(label, cost, students)


def measure_exercises(workspace: Workspace) -> Rows:
    """Measure how commands scale with the number of exercises."""
    count = workspace.size.exercises
    course = workloads.write_repeated_course(workspace.directory / "long", count)

    def make_row(command: str, cost: Cost) -> Row:
        return make_per_item_row(f"{command}, {count} exercises", cost, count, "exercise")

    yield make_row("`build`", workspace.run("build", cwd=course))
    solved = workloads.write_solved_release(course, workspace.directory / "long-solved")
    yield make_row("`run`", workspace.run_solved(cwd=solved))
    yield make_row("`run part_00`", workspace.run_solved("part_00", cwd=solved))
    # Its mutants may survive, which gives status 1.
    verification = workspace.environment.run("grader", "verify", cwd=course, statuses=(0, 1))
    yield make_row("`verify`", verification.cost)


def measure_arrays(workspace: Workspace) -> Rows:
    """Measure how commands scale with the size of arrays."""
    side = workspace.size.array_side
    course = workloads.write_array_course(workspace.directory / "arrays", side)
    cost = workspace.run("build", cwd=course)
    recorded = (course / "exercises" / "cases" / "arrays.cases").stat().st_size / 2**20
    yield Row(f"`build`, five {side}x{side} arrays", cost, f"{recorded:.0f} MB recorded")
    solved = workloads.write_solved_release(course, workspace.directory / "arrays-solved")
    cost = workspace.run_solved(cwd=solved)
    yield Row(f"`run`, five {side}x{side} arrays", cost)


def measure_notebooks(workspace: Workspace) -> Rows:
    """Measure `run` on a large notebook against the same code in modules."""
    files = {f"{n}.py": (workspace.course / f"solutions/{n}.py").read_text("utf-8") for n in CORE}
    directory = workloads.write_class(workspace.directory / "modules", [files])
    modules = workspace.run_solved(*CORE, "--submission", directory)
    yield Row("`run`, the core modules as `.py` files", modules)
    megabytes = workspace.size.notebook_mb
    notebook = workloads.build_messy_notebook(files, megabytes)
    path = write_file(workspace.directory / "work.ipynb", notebook)
    cost = workspace.run_solved(*CORE, "--submission", path)
    ratio = format_limit(cost.wall / modules.wall, 1.5, "x the modules")
    yield Row(f"`run`, the same in a messy notebook of {megabytes} MB", cost, ratio)


def measure_exports(workspace: Workspace) -> Rows:
    """Measure `export`, JUnit output and `bundle`."""
    students = workspace.size.students
    download, out, _ = workspace.graded
    sheet = workloads.write_canvas_sheet(workspace.directory / "canvas.csv", students)
    cost = workspace.run("export", out, sheet, "--out", "filled.csv", cwd=workspace.course)
    yield make_per_item_row(f"`export`, a Canvas sheet of {students}", cost, students)
    cost = workspace.grade_core(download, out, "--junit", "junit.xml")
    yield make_per_item_row("`grade --junit`, nothing changed", cost, students)
    cost = workspace.run("bundle", "gradescope", *ONLY_CORE, cwd=workspace.course)
    yield Row("`bundle gradescope`", cost)


def measure_reports(workspace: Workspace) -> Rows:
    """Measure `class-report` and `answers`."""
    students = workspace.size.students
    # Unmarked answers would block `export`.
    out = shutil.copytree(workspace.graded[1], workspace.directory / "reported")
    for command in ("class-report", "class-report --similarity", "answers"):
        cost = workspace.run(*command.split(), out, cwd=workspace.course)
        yield make_per_item_row(f"`{command}`, {students} students", cost, students)


def measure_gradebook(workspace: Workspace) -> Rows:
    """Measure the join of 12 assignments, as graded and after a sheet of one was edited."""
    students = workspace.size.students
    course = term.write_term(workspace.directory / "term", students)
    workspace.run("build", cwd=course)
    options = "--assignment", "hw1", "--roster", "worksheet.csv", "--out", "hw1"
    workspace.run("grade", "class.zip", *options, cwd=course)
    term.copy_first_assignment(course)
    label = f"`gradebook`, {students} students, {len(term.ASSIGNMENTS)} assignments"
    for name, remark in [("a.csv", "CSV"), ("a.xlsx", "`.xlsx`"), ("b.csv", "one sheet edited")]:
        if name == "b.csv":
            write_file(course / "hw1/adjustments.csv", "student,points\ns1000@example.edu,1\n")
        cost = workspace.run("gradebook", *term.ASSIGNMENTS, "--out", name, cwd=course)
        yield make_per_item_row(f"{label}, {remark}", cost, students)
    assert (course / "a.csv").read_bytes().count(b",graded,") == students, "the join is wrong"


def measure_student(workspace: Workspace) -> Rows:
    """Measure `report`, `pack` and `hint`."""
    for command in ("report", "pack"):
        yield Row(f"`{command}`, the whole course", workspace.run(command, cwd=workspace.solved))
    yield Row("`hint`", workspace.run("hint", "mlp_backprop", cwd=workspace.solved))


def _measure_edits(workspace: Workspace, interface: str, label: str, limit: int) -> Rows:
    functions = ("perceptron_update", "learn_gate", "mlp_backprop")
    for exercise, function in zip(CORE, functions, strict=True):
        latency, cost = workspace.measure_latency(interface, exercise, function)
        remark = f"Each edit waits {format_limit(latency, limit, ' ms')}"
        yield Row(f"{label} `{function}`, a whole session", cost, remark)


def measure_watch(workspace: Workspace) -> Rows:
    """Measure the edit latency of `watch` on the core exercises."""
    return _measure_edits(workspace, "watch", "`watch`, editing", 250)


def measure_kernel(workspace: Workspace) -> Rows:
    """Measure the edit latency of `check` on the core exercises."""
    return _measure_edits(workspace, "kernel", "`check` in a kernel, editing", KERNEL_LIMIT_MS)


def measure_kernel_course(workspace: Workspace) -> Rows:
    """Measure the edit latency of `check` on every graded function and class."""
    run = workspace.environment.run("grader", "run", "--json", cwd=workspace.solved)
    functions = sorted({(c["exercise"], c["function"]) for c in json.loads(run.output)["checks"]})
    timings = [(*workspace.measure_latency("kernel", e, name), name) for e, name in functions]
    median = statistics.median(latency for latency, _, _ in timings)
    slow = [f"`{name}` {latency:.0f}" for latency, _, name in timings if latency > KERNEL_LIMIT_MS]
    yield Row(
        f"`check` in a kernel, editing each of {len(timings)} functions and classes",
        Cost.compute_total(cost for _, cost, _ in timings),
        f"The median waits {median:.1f} ms. Over {KERNEL_LIMIT_MS} ms: {', '.join(slow) or 'none'}",
    )


type Scenario = Callable[[Workspace], Rows]
FIXED_SIZE: list[Scenario] = [measure_startup, measure_build, measure_verify, measure_release]
FIXED_SIZE += [measure_watch, measure_kernel, measure_kernel_course, measure_student]
SCALED: list[Scenario] = [measure_grade, measure_archives, measure_exercises, measure_arrays]
SCALED += [measure_class_kinds]
SCALED += [measure_notebooks, measure_exports, measure_reports, measure_gradebook]
