"""Collecting and running one test file with pytest, any number of times."""

import contextlib
import io
import types
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from grader.model.course import Course
from grader.sandbox.errors import CheckAborted
from grader.sandbox.module_proxy import get_owner
from grader.testing import pytest_adapter
from grader.testing.check_sources import list_conftests
from grader.testing.failures import LastComparison
from grader.testing.pytest_config import create_config
from grader.testing.reference import NotRecordedError
from grader.testing.suites.imports import TestImporter

_LOCATION = ("", 0, "")  # Finding the real one is as slow as running a test.


class SuiteSession:
    """A pytest session for the ordinary test files of `course`. Closing `stack` ends it."""

    def __init__(
        self, course: Course, stack: contextlib.ExitStack, comparison: LastComparison
    ) -> None:
        self._course, self._comparison = course, comparison
        with contextlib.redirect_stdout(io.StringIO()):
            self.config = create_config(course, stack, self, [], ordinary=True)
            self._session = pytest.Session.from_config(self.config)
            self.config.hook.pytest_sessionstart(session=self._session)
        self.config.pluginmanager.unregister(name="terminalreporter")
        self._logging_plugin = self.config.pluginmanager.unregister(name="logging-plugin")
        self._configured_conftests: set[Path] = set()
        self._report_error: Callable[[BaseException], None] = print

    @contextlib.contextmanager
    def collect_items(
        self, path: Path, importer: TestImporter, *, has_logging: bool
    ) -> Iterator[list[pytest.Function]]:
        """Import the test file `path` with `importer`, and yield its items in pytest's order."""
        with contextlib.ExitStack() as stack:
            stack.enter_context(pytest_adapter.restore_fixtures(self._session))
            if has_logging:  # Its hooks take as long as a short test.
                self.config.pluginmanager.register(self._logging_plugin, "logging-plugin")
                stack.callback(self.config.pluginmanager.unregister, self._logging_plugin)
            for conftest in list_conftests(self._course, path):
                module = importer.import_file(conftest)
                self._register_conftest(module, conftest not in self._configured_conftests, stack)
                self._configured_conftests.add(conftest)
            node = pytest.Module.from_parent(self._session, path=path)
            pytest_adapter.set_module(node, _hide_proxies(importer.import_file(path)))
            items = list(_collect_recursively(node))
            self.config.hook.pytest_collection_modifyitems(
                session=self._session, config=self.config, items=items
            )
            stack.callback(pytest_adapter.tear_down_session, self._session)
            yield items

    def run_item(
        self,
        item: pytest.Function,
        next_item: pytest.Function | None,
        report_error: Callable[[BaseException], None],
    ) -> None:
        """Run `item`, and call `report_error` with each exception that ends one of its phases."""
        self._report_error = report_error
        vars(item)["location"] = _LOCATION
        item.ihook.pytest_runtest_protocol(item=item, nextitem=next_item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        self._comparison.start_recording()

    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> pytest.TestReport:
        """Replace pytest's own report, whose traceback is slow to format."""
        if call.excinfo:
            self._report_error(call.excinfo.value)
        outcome: Any = "failed" if call.excinfo else "passed"
        return pytest.TestReport(item.nodeid, _LOCATION, {}, outcome, None, call.when)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: Any
    ) -> Generator[None, Any, Any]:
        try:
            return (yield)
        except (CheckAborted, NotRecordedError, SystemExit) as error:
            pytest_adapter.cache_fixture_error(fixturedef, request, error)
            raise

    def _register_conftest(
        self, module: types.ModuleType, is_new: bool, stack: contextlib.ExitStack
    ) -> None:
        plugin, manager = _hide_proxies(module), self.config.pluginmanager
        names = vars(plugin).pop("pytest_plugins", ())
        for name in [names] if isinstance(names, str) else names:
            self._register_conftest(__import__(name, fromlist=["_"]), is_new, stack)
        if not is_new:  # An option can be added only once.
            vars(plugin).pop("pytest_addoption", None)
        manager.register(plugin, f"conftest {id(plugin)}")
        stack.callback(manager.unregister, plugin)


def _hide_proxies(module: types.ModuleType) -> types.ModuleType:
    """Return a copy of `module` in which pytest cannot mistake student code for a test."""
    visible = types.ModuleType(module.__name__)
    vars(visible).update(item for item in vars(module).items() if not get_owner(item[1]))
    return visible


def _collect_recursively(node: pytest.Collector) -> Iterator[pytest.Function]:
    for child in node.collect():
        if isinstance(child, pytest.Function):
            yield child
        elif isinstance(child, pytest.Collector):
            yield from _collect_recursively(child)
