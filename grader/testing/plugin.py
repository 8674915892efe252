"""The pytest plugin: the `student` and `reference` fixtures, and the markers.

It is loaded into every pytest run on the machine, so it imports the rest only when needed.
"""

import sys
from pathlib import Path
from typing import Any

import pytest

lazy from grader.model.course import Course
lazy from grader.testing.check_sources import is_ordinary_file
lazy from grader.testing.hypothesis_adapter import relax_settings
lazy from grader.testing.live_workers import DirectRun

pytest_plugins = ["grader.testing.tolerance_plugin"]

CLIENTS = pytest.StashKey[tuple[Any, Any]]()  # Set by the judge. Absent under plain pytest.
_DIRECT_RUN = pytest.StashKey[Any]()
_MARKERS = (
    "points(n, partial=False): what a check is worth; if partial, divided among its parameters",
    "timeout(seconds): the time limit of each call in a check",
    "requires(*names): constructs, functions or .methods that the student's code must use",
    "pure: the student's code may not change its arguments",
    "bans(*names): modules, functions or .methods that the student's code may not use",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("grader").addoption(
        "--submission",
        metavar="PATH",
        help="the submission behind `student`; default: the course's solutions/",
    )


def pytest_configure(config: pytest.Config) -> None:
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> None:
    """Under plain pytest, let an ordinary test file of a course import the reference solution."""
    for directory in module_path.parents:
        if directory.name == "checks" and directory.parent.name in ("exercises", "solutions"):
            course, config = Course(directory.parent.parent), parent.config
            if config.getoption("noconftest") or not is_ordinary_file(course, module_path):
                return
            if config.getoption("submission"):
                pytest.exit(
                    f"{module_path.name} would run the submission unconfined. Use `grader run`.",
                    2,
                )
            sys.path += [str(course.solutions_dir), str(course.exercises_dir)]


def pytest_runtest_setup(item: pytest.Item) -> None:
    if CLIENTS not in item.config.stash and "_grader_clients" in getattr(item, "fixturenames", ()):
        relax_settings(item)


@pytest.fixture
def _grader_clients(request: pytest.FixtureRequest) -> tuple[Any, Any]:
    config = request.config
    if CLIENTS in config.stash:
        return config.stash[CLIENTS]
    if _DIRECT_RUN not in config.stash:
        config.stash[_DIRECT_RUN] = DirectRun(request.path, config.getoption("submission"))
        config.add_cleanup(config.stash[_DIRECT_RUN].close)
    clients: tuple[Any, Any] = config.stash[_DIRECT_RUN].open_clients(request.node)
    return clients


@pytest.fixture
def student(_grader_clients: tuple[Any, Any]) -> Any:
    """The student's module, which runs in another process."""
    return _grader_clients[0].module


@pytest.fixture
def reference(_grader_clients: tuple[Any, Any]) -> Any:
    """The reference solution's module."""
    return _grader_clients[1].module
