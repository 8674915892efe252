"""A pytest session that collects a course's checks once and runs them any number of times."""

import contextlib
import inspect
import io
import sys
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

import pytest

from grader.errors import GraderError
from grader.model.course import Course
from grader.sandbox.errors import CheckAborted
from grader.sandbox.rpc_client import RpcClient
from grader.testing import pytest_adapter
from grader.testing.check_sources import is_ordinary_file, read_check_sources
from grader.testing.failures import LastComparison
from grader.testing.library_patches import patch_hypothesis, patch_libraries
from grader.testing.markers import get_bans, get_points, get_requirements, is_partial
from grader.testing.plugin import CLIENTS
from grader.testing.pytest_config import create_config
from grader.testing.recordings import Recording
from grader.testing.reference import NotRecordedError
from grader.testing.shims import PROXY_SHIMS
from grader.testing.tolerance import AnswerScales
lazy from grader.testing.suites.file_run import SuiteContext

# By the id of a recording, which the entry keeps alive.
type ScaleCache = dict[int, tuple[object, AnswerScales]]


@dataclass(eq=False)
class Check:
    """A test function with all its parameters: the unit that earns points."""

    exercise: str
    name: str
    title: str
    points: float
    hidden: bool
    file: str  # In the course.
    item_ids: list[str]  # The keys of its recordings.
    bans: list[str]
    is_generated: bool  # Whether its inputs are random.
    items: list[pytest.Function] = field(default_factory=list)  # Empty for an ordinary test.
    scales: ScaleCache = field(default_factory=dict)
    requirements: list[str] = field(default_factory=list)
    is_partial: bool = False  # Whether each item earns its own share of the points.

    @property
    def label(self) -> str:
        """Its file and name, for messages."""
        return self.name if ".py::" in self.name else f"{PurePath(self.file).name}::{self.name}"


def get_item_id(item: pytest.Function) -> str:
    """Return the node id of `item` without its file, which is the key of its recording."""
    return item.nodeid.partition("::")[2]


def get_check_name(item: pytest.Function) -> str:
    """Return the id of `item` without its parameters."""
    return get_item_id(item).partition("[")[0]


def get_title(item: pytest.Function) -> str:
    """Return the first paragraph of the docstring of `item`, or else its name as words."""
    title = " ".join((inspect.getdoc(item.obj) or "").split("\n\n")[0].split())
    return title or item.originalname.removeprefix("test").replace("_", " ").strip()


class CheckCollection:
    """The checks of `exercises` in `course`, including the hidden ones if `hidden`.

    The tests in `ordinary_files` are collected for each submission, so they are not in `checks`.
    """

    def __init__(self, course: Course, exercises: list[str], *, hidden: bool) -> None:
        self._course = course
        self._errors: list[str] = []
        self.dropped: list[str] = []  # An error message for each test class that is not run.
        self._exit_stack = contextlib.ExitStack()
        self._has_conftest = False
        # pytest sets these up only once, because set-up is as slow as dozens of cases.
        self._plain_items: set[pytest.Function] = set()
        self.comparison = LastComparison()
        paths = [
            path for name in exercises for path in course.list_check_files(name, hidden=hidden)
        ]
        self.ordinary_files = [path for path in paths if is_ordinary_file(course, path)]
        paths = [path for path in paths if path not in self.ordinary_files]
        patch_libraries(patch := self._exit_stack.enter_context(pytest.MonkeyPatch.context()))
        sources = (
            read_check_sources(course, path).values() for path in paths + self.ordinary_files
        )
        if any("hypothesis" in text for texts in sources for text in texts):  # A slow import.
            patch_hypothesis(patch)
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                checks = self._group_items(self._collect(paths) if paths else [])
            self.checks = [check for check in checks if hidden or not check.hidden]
        except BaseException:
            self.close()
            raise

    @cached_property
    def suite_context(self) -> SuiteContext:
        """The state that the runs of `ordinary_files` share."""
        return SuiteContext(self._course, self._exit_stack)

    def list_checks(self, exercise: str, recordings: dict[str, Recording]) -> list[Check]:
        """Return the checks of `exercise` that have `recordings`, ordinary tests included."""
        checks = [c for c in self.checks if c.exercise == exercise and c.item_ids[0] in recordings]
        for file, recording in recordings.items():
            for test in recording.test_file.tests if recording.test_file else ():
                if ids := [item_id for item_id in test.item_ids if item_id in recordings]:
                    details = test.name, test.title, test.points, test.hidden, file, ids, test.bans
                    checks.append(check := Check(exercise, *details, test.is_generated))
                    check.requirements, check.is_partial = test.requirements, test.is_partial
        return checks

    def close(self) -> None:
        """End the pytest session, and unload the course's modules."""
        self._exit_stack.close()

    @contextlib.contextmanager
    def set_up_fixtures(
        self, item: pytest.Function, student: RpcClient, reference: RpcClient
    ) -> Iterator[dict[str, Any]]:
        """Yield the arguments of `item`, with its fixtures bound to `student` and `reference`."""
        self.comparison.start_recording()
        names = pytest_adapter.get_argument_names(item)
        student.echo_output = "capsys" in item.fixturenames
        if item in self._plain_items:
            arguments: dict[str, Any] = {"student": student.module, "reference": reference.module}
            arguments |= item.callspec.params if hasattr(item, "callspec") else {}
            yield {name: arguments[name] for name in names}
            return
        item.config.stash[CLIENTS] = (student, reference)
        try:
            pytest_adapter.set_up_item(item)
            if not self._has_conftest and _needs_no_setup(item):
                self._plain_items.add(item)
            yield {name: item.funcargs[name] for name in names}
        finally:
            item.ihook.pytest_runtest_teardown(item=item, nextitem=None)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: Any
    ) -> Generator[None, Any, Any]:
        try:
            return (yield)
        except (CheckAborted, NotRecordedError) as error:
            pytest_adapter.cache_fixture_error(fixturedef, request, error)
            raise

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Module, name: str, obj: object) -> None:
        if not (isinstance(obj, type) and any(key.startswith("test") for key in dir(obj))):
            return
        label = f"{collector.path.name}::{name}"
        if name.startswith("Test") and any("__init__" in vars(c) for c in obj.__mro__[:-1]):
            self.dropped.append(f"{label} has an __init__, so pytest never runs it. Use a fixture.")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._errors.append(f"{report.nodeid} cannot be loaded:\n{report.longreprtext}")

    def _collect(self, paths: list[Path]) -> list[pytest.Function]:
        course = self._course
        self._exit_stack.callback(_unload_course_modules, course.root)
        patch = self._exit_stack.enter_context(pytest.MonkeyPatch.context())
        # Last on the path, so that no file there can shadow a library.
        directories = map(str, (course.checks_dir, course.hidden_checks_dir))
        patch.setattr(sys, "path", [*sys.path, *directories])
        config = create_config(course, self._exit_stack, self, paths, ordinary=False)
        self._load_conftests(config, paths)
        session = pytest.Session.from_config(config)
        config.hook.pytest_sessionstart(session=session)
        with contextlib.suppress(pytest.UsageError, session.Interrupted, session.Failed):
            session.perform_collect()
        if self._errors:
            raise GraderError(self._errors[0])
        return [item for item in session.items if isinstance(item, pytest.Function)]

    def _load_conftests(self, config: pytest.Config, paths: list[Path]) -> None:
        """Load only those beside `paths`: one in a parent directory could be a student's."""
        for path in dict.fromkeys(path.with_name("conftest.py") for path in paths):
            if path.exists():
                self._has_conftest = True
                try:
                    pytest_adapter.load_conftest(config, path)
                except Exception as error:
                    raise GraderError(f"{path} cannot be loaded: {error}") from error

    def _group_items(self, items: list[pytest.Function]) -> list[Check]:
        checks: dict[tuple[str, str], Check] = {}
        for item in items:
            course, name = self._course, get_check_name(item)
            exercise, points = course.find_exercise(item.path) or "", get_points(item, course, name)
            hidden = (
                item.path.parent == course.hidden_checks_dir
                or course.settings.tests.is_hidden(name)
            )
            file, is_generated = (
                item.path.relative_to(course.root).as_posix(),
                hasattr(item.obj, "hypothesis"),
            )
            check = Check(
                exercise,
                name,
                get_title(item),
                points,
                hidden,
                file,
                [],
                get_bans(item),
                is_generated,
                requirements=get_requirements(item),
                is_partial=is_partial(item),
            )
            check = checks.setdefault((exercise, name), check)
            check.items.append(item)
            check.item_ids.append(get_item_id(item))
            vars(item.module).update(PROXY_SHIMS | vars(item.module))
            if check.file != file:
                raise GraderError(f"{check.label} is also the name of a check in {file}.")
            if (check.points, check.is_partial) != (points, is_partial(item)):
                raise GraderError(f"{check.label}: points belong to the function, not a parameter.")
        return list(checks.values())


def _needs_no_setup(item: pytest.Function) -> bool:
    """Return whether `item` uses only `student`, `reference` and its parameters."""
    modules = {fixture.__module__ for fixture in pytest_adapter.get_fixture_functions(item)}
    needs_pytest = item.cls or "request" in pytest_adapter.get_argument_names(item)
    return not needs_pytest and modules <= {"grader.testing.plugin"}


def _unload_course_modules(root: Path) -> None:
    """Let a later session in this process read changed checks, or another course's."""
    directories = (root / "exercises", root / "solutions")
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if inspect.ismodule(module) else None
        is_package = name.partition(".")[0] in ("exercises", "solutions")
        if is_package or (file and any(map(Path(file).is_relative_to, directories))):
            del sys.modules[name]
