"""`python -m benchmarks.commands`: grader's commands, at the usual size and at ten times that."""

import dataclasses
import tempfile
from pathlib import Path

import click

from benchmarks.environments import install_grader
from benchmarks.output import NOISE_WARNING, describe_hardware, format_cost, print_row, print_table
from benchmarks.scenarios import FIXED_SIZE, SCALED, Size, Workspace

SCENARIOS = {s.__name__.removeprefix("measure_"): s for s in [*FIXED_SIZE, *SCALED]}
SIZES = {
    "usual": Size(students=500, exercises=7, notebook_mb=2, array_side=316),
    "large": Size(students=5000, exercises=70, notebook_mb=20, array_side=1000),
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)))
@click.option("--size", "only_size", type=click.Choice(list(SIZES)), help="Default: both.")
@click.option("--students", type=click.IntRange(min=1), help="Instead of 500 or 5,000.")
def main(names: tuple[str, ...], only_size: str | None, students: int | None) -> None:
    """Time the named scenarios (default: all) with grader installed from a built wheel."""
    with tempfile.TemporaryDirectory() as scratch:
        environment = install_grader(Path(scratch), "ipykernel", "copydetect", "pandas")
        workspaces = []
        for name in [only_size] if only_size else SIZES:
            size = dataclasses.replace(SIZES[name], students=students or SIZES[name].students)
            Path(scratch, name).mkdir()
            workspaces.append(Workspace(environment, Path(scratch, name), size))
        print(describe_hardware())
        print_table(["Command", "CPU s", "Wall s", "Peak MB", "Remark"])
        is_noisy = False
        for scenario in [SCENARIOS[name] for name in names or SCENARIOS]:
            for workspace in workspaces[:1] if scenario in FIXED_SIZE else workspaces:
                for row in scenario(workspace):
                    print_row(row.label, *format_cost(row.cost), row.remark)
                    is_noisy |= row.cost.is_noisy
        if is_noisy:
            print(f"\n{NOISE_WARNING}")


if __name__ == "__main__":
    main()
