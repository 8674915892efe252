"""`python -m benchmarks.peers`: one assignment graded by grader and by its peers."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import click

from benchmarks.environments import Cost
from benchmarks.output import NOISE_WARNING, describe_hardware, format_cost, print_table
from benchmarks.programs import SOLUTION, Program, build_forgeries, generate_submissions
from benchmarks.tools import TOOLS, Grader, OtterRun, Tool

COLD_TARGET = 4


@dataclass(frozen=True)
class ToolResult:
    """One tool's cost and errors on a batch of programs."""

    tool: Tool
    programs: list[Program]
    cost: Cost
    accepted: list[str]  # The bug of each wrong program that got full marks.
    forged: list[str]

    @property
    def mean_cpu(self) -> float:
        """CPU seconds per submission, including grader's recording of cases."""
        recording = self.tool.setup_cost.cpu if isinstance(self.tool, Grader) else 0
        return (self.cost.cpu + recording) / len(self.programs)


def measure_tool(tool: Tool, submission_count: int) -> ToolResult:
    """Grade up to `submission_count` programs and the forgeries with `tool`."""
    # The forgeries run first and untimed, which also warms the tool's bytecode caches.
    _, forged = grade_programs(tool, [Program(SOLUTION), *build_forgeries(tool.solution)])
    programs = generate_submissions(min(submission_count, tool.max_submissions or submission_count))
    return ToolResult(tool, programs, *grade_programs(tool, programs), forged)


def grade_programs(tool: Tool, programs: list[Program]) -> tuple[Cost, list[str]]:
    """Return the cost of `tool` on `programs`, and the bugs that received full marks."""
    cost, verdicts = tool.grade(programs)
    pairs = list(zip(programs, verdicts, strict=True))
    if not all(passed for program, passed in pairs if program.bug is None):
        raise click.ClickException(f"{tool.title} did not give a correct program full marks.")
    return cost, [program.bug for program, passed in pairs if passed and program.bug]


def format_ratio(ratio: float, target: int | None) -> str:
    """Format `ratio`, and whether it reaches `target` if there is one."""
    if target is None:
        return f"{ratio:.1f}x"
    return f"{ratio:.1f}x (target {target}x, {'met' if ratio >= target else 'MISSED'})"


def print_batches(results: dict[str, ToolResult]) -> None:
    """Print the comparison table of `results`."""
    baseline = results.get("grader")
    header = ["Tool", "Version", "Tests", "Submissions", "CPU s each", "Wall s each", "Peak MB"]
    rows = []
    for result in results.values():
        tool, count, ratio = result.tool, len(result.programs), ""
        if baseline and result is not baseline:
            ratio = format_ratio(result.mean_cpu / baseline.mean_cpu, tool.target)
        row = [tool.title, tool.environment.get_version(tool.distribution), tool.tests, count]
        wrong = f"{len(result.accepted)} of {sum(p.bug is not None for p in result.programs)}"
        forged = f"{len(result.forged)} of {len(build_forgeries(tool.solution))}"
        rows.append([*row, *format_cost(result.cost, per=count), wrong, forged, ratio])
    print_table([*header, "Wrong accepted", "Forgeries accepted", "CPU against ours"], rows)
    print()
    for result in results.values():
        if bugs := dict.fromkeys([*result.accepted, *result.forged]):
            print(f"- {result.tool.title} gave full marks to: {'; '.join(bugs)}.")


def print_cold_checks(grader: Grader, otter: OtterRun) -> list[Cost]:
    """Measure, print and return the cost of one student's run with `grader` and `otter`."""
    grader_cost, otter_cost = grader.measure_cold_check(), otter.measure_cold_check()
    ratio = format_ratio(otter_cost.wall / grader_cost.wall, COLD_TARGET)
    rows = [["grader run", *format_cost(grader_cost), ""]]
    rows += [["otter check", *format_cost(otter_cost), ratio]]
    print_table(["A student's cold run", "CPU s", "Wall s", "Peak MB", "Wall against ours"], rows)
    return [grader_cost, otter_cost]


def print_floor(result: ToolResult) -> None:
    """Print the cost of calling the programs of grader's `result` directly."""
    batch = result.tool.write_submissions(result.programs)[0].parent
    floor = Path(__file__).with_name("floor.py")
    calls, seconds = result.tool.environment.run("python", floor, batch).output.split()
    floor_cpu = float(seconds) / len(result.programs)
    ratio = result.mean_cpu / floor_cpu
    print(
        f"\nThe floor, {calls} direct calls of each student's functions on the same cases, is "
        f"{1000 * floor_cpu:.2f} ms of CPU. Ours, start-up included, is {ratio:.1f}x "
        "that. Its `build`, which is in the ratios but not in the "
        f"times above, took {result.tool.setup_cost.cpu:.1f} s."
    )


@click.command()
@click.argument("tools", nargs=-1, type=click.Choice(list(TOOLS)))
@click.option(
    "--submissions",
    "submission_count",
    type=click.IntRange(min=1),
    default=400,
    show_default=True,
    help="Peers grade 20 at most.",
)
def main(tools: tuple[str, ...], submission_count: int) -> None:
    """Install TOOLS (default: all), each in its own environment, and time them side by side."""
    with tempfile.TemporaryDirectory() as scratch:
        results = {}
        for name in tools or TOOLS:
            click.echo(f"Measuring {name}...", err=True)
            results[name] = measure_tool(TOOLS[name](Path(scratch, name)), submission_count)
        print(describe_hardware())
        print_batches(results)
        costs = [result.cost for result in results.values()]
        if "grader" in results and "otter" in results:
            costs += print_cold_checks(results["grader"].tool, results["otter"].tool)
        if "grader" in results:
            print_floor(results["grader"])
        if any(cost.is_noisy for cost in costs):
            print(f"\n{NOISE_WARNING}")


if __name__ == "__main__":
    main()
