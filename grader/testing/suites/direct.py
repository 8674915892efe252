"""Calling tests that need nothing from pytest directly, which is several times faster."""

import types
import unittest
from collections.abc import Callable
from typing import Any

import pytest

_PYTEST_MARKERS = {"skip", "skipif", "xfail", "usefixtures", "parametrize", "filterwarnings"}


def is_direct_item(item: pytest.Function) -> bool:
    """Return whether `run_directly` has the same effect on `item` as pytest."""
    cls = item.cls
    if hasattr(item.obj, "hypothesis") or _PYTEST_MARKERS & {m.name for m in item.iter_markers()}:
        return False
    if cls is None:
        return not item.fixturenames
    fixtures = [name for name in item.fixturenames if not name.startswith("_unittest_setUpClass")]
    has_class_setup = any(
        name in vars(base)
        for base in cls.__mro__
        for name in ("setUpClass", "tearDownClass")
        if base is not unittest.TestCase
    )
    is_top_level = item.nodeid.count("::") == 2
    is_test_case = issubclass(cls, unittest.TestCase) and is_top_level
    return is_test_case and not has_class_setup and set(fixtures) <= {"request"}


def run_directly(
    module: types.ModuleType, name: str, report_error: Callable[[BaseException], None]
) -> None:
    """Run the test `name` of `module`, and pass each exception to `report_error`."""
    owner, _, method = name.partition("::")
    if method:
        getattr(module, owner)(method)(_ErrorReporter(report_error))
    else:
        getattr(module, owner)()


class _ErrorReporter:
    """The part of `unittest.TestResult` that a TestCase calls."""

    failfast = False

    def __init__(self, report_error: Callable[[BaseException], None]) -> None:
        self._report_error = report_error

    def _report_info(self, *arguments: Any) -> None:
        if error_info := arguments[-1]:
            self._report_error(error_info[1])

    def _report_skip(self, *_: Any) -> None:
        self._report_error(unittest.SkipTest("The test was skipped."))

    def _ignore_event(self, *_: Any) -> None:
        pass

    addError = addFailure = addSubTest = addExpectedFailure = _report_info
    addSkip = addUnexpectedSuccess = _report_skip
    startTest = stopTest = addSuccess = addDuration = _ignore_event
