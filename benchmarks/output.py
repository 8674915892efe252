"""Printing measurements as Markdown."""

import platform
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import psutil

from benchmarks.environments import Cost

NOISE_WARNING = "\\* Other processes were using the machine. Measure again when it is idle."


def describe_hardware() -> str:
    """Return the processor, memory, kernel and Python version as one line."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{model[1] if model else platform.machine()}, {psutil.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, Linux {platform.release()}, "
        f"Python {platform.python_version()}"
    )


def print_row(*cells: object) -> None:
    """Print `cells` as a table row."""
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]] = ()) -> None:
    """Print `header` and `rows` as a table."""
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print_row(*row)


def format_cost(cost: Cost, per: int = 1) -> tuple[str, str, str]:
    """Return CPU and wall seconds divided by `per`, and peak megabytes, from `cost`."""
    mark = "\\*" if cost.is_noisy else ""
    return f"{cost.cpu / per:.3f}", f"{cost.wall / per:.3f}{mark}", f"{cost.peak_mb:.0f}"
