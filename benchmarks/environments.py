"""A cached virtual environment per tool, and measuring commands in it."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import venv
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import click

REPOSITORY = Path(__file__).parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "grader-benchmarks"

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


@dataclass(frozen=True)
class Cost:
    """The resources that a command used. Times are in seconds."""

    cpu: float
    wall: float
    peak_mb: float
    machine_cpu: float  # Used by all processes during the command, to detect noise.

    @property
    def is_noisy(self) -> bool:
        """Whether other processes used significant CPU during the measurement."""
        return self.machine_cpu > 1.15 * self.cpu + 0.05

    @classmethod
    def compute_total(cls, costs: Iterable[Cost]) -> Cost:
        """Return the cost of running the commands of `costs` sequentially."""
        cpu, wall, peak, machine = zip(*(vars(cost).values() for cost in costs), strict=True)
        return cls(sum(cpu), sum(wall), max(peak), sum(machine))

    @classmethod
    def compute_median(cls, costs: Iterable[Cost]) -> Cost:
        """Return the median of each field of `costs`."""
        columns = zip(*(vars(cost).values() for cost in costs), strict=True)
        return cls(*map(statistics.median, columns))


@dataclass(frozen=True)
class CommandResult:
    """The cost, exit status and standard output of a command."""

    cost: Cost
    status: int
    output: str


class Environment:
    """The virtual environment `name`. Commands inherit no variables and write only in `scratch`."""

    def __init__(self, name: str, scratch: Path) -> None:
        self.directory = CACHE / f"{name}-py{sys.version_info.major}.{sys.version_info.minor}"
        self.scratch = scratch
        (scratch / "home").mkdir(exist_ok=True)
        self.variables = {
            "PATH": os.pathsep.join([str(self.directory / "bin"), os.defpath]),
            "HOME": str(scratch / "home"),
            "LANG": "C.UTF-8",
            "GRADER_SEED": "benchmarks",
            **_ONE_THREAD,
        }

    def install(self, *requirements: str | Path) -> Environment:
        """Install `requirements`, creating the environment if necessary, and return it."""
        if not (self.directory / "bin" / "pip").exists():
            venv.create(self.directory, clear=True, symlinks=True, with_pip=True)
        subprocess.run(
            [self.directory / "bin" / "pip", "install", "-qq", *requirements], check=True
        )
        return self

    def get_version(self, distribution: str) -> str:
        """Return the installed version of `distribution`."""
        script = f"from importlib.metadata import version; print(version({distribution!r}))"
        return self.run("python", "-c", script).output.strip()

    def run(
        self,
        *command: object,
        cwd: Path | None = None,
        statuses: Collection[int] = (0,),
        **variables: str,
    ) -> CommandResult:
        """Measure `command` in `cwd` with `variables`. Require one of the exit `statuses`."""
        report = self.scratch / "cost.json"
        child = subprocess.run(
            [sys.executable, Path(__file__).with_name("meter.py"), report, *map(str, command)],
            cwd=cwd or self.scratch,
            env={**self.variables, **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        if child.returncode not in statuses:
            output = (child.stdout + child.stderr)[-4000:]
            raise click.ClickException(f"{command} ended with {child.returncode}:\n{output}")
        return CommandResult(Cost(**json.loads(report.read_text())), child.returncode, child.stdout)

    def measure_median(self, *command: object, cwd: Path | None = None, repeats: int = 5) -> Cost:
        """Return the median cost of `repeats` runs of `command` in `cwd`, after a warm-up run."""
        costs = [self.run(*command, cwd=cwd).cost for _ in range(repeats + 1)]
        return Cost.compute_median(costs[1:])


def install_grader(scratch: Path, *extras: str) -> Environment:
    """Return an environment in `scratch` with `extras` and a wheel built from this checkout."""
    with tempfile.TemporaryDirectory() as directory:
        build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", directory]
        subprocess.run(build, cwd=REPOSITORY, check=True, capture_output=True)
        (wheel,) = Path(directory).glob("*.whl")
        environment = Environment("grader", scratch).install(wheel, *extras)
        return environment.install("--force-reinstall", "--no-deps", wheel)
