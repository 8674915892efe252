"""Running a student's pytest tests, against a module that is in another process."""

import builtins
import functools
import importlib
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from grader.rpc.relay import (
    OBJECT_TAG,
    RELAYED_METHODS,
    hash_test_name,
    is_object_tag,
    replace_items,
)
from grader.worker.substitutes import copy_into

_OPTIONS = ["-q", "--capture=sys", "--tb=line", "-p", "no:cacheprovider", "-p", "no:faulthandler"]
_MAX_MESSAGE_LENGTH = 300
_MAX_RESULTS = 2000

type Relay = Callable[..., Any]


class _ResultCollector:
    """A pytest plugin."""

    def __init__(self) -> None:
        self.passed: list[str] = []
        self.failed: dict[str, str] = {}
        self.error: BaseException | None = None  # From importing the test file.

    def pytest_runtest_logreport(self, report: Any) -> None:
        name = report.nodeid.partition("::")[2]
        if report.failed:
            message = getattr(getattr(report.longrepr, "reprcrash", None), "message", None)
            self.failed.setdefault(name, (message or report.longreprtext)[:_MAX_MESSAGE_LENGTH])
        elif report.when == "call" and report.passed:
            self.passed.append(name)

    def pytest_exception_interact(self, call: Any) -> None:
        if call.when == "collect":
            error = call.excinfo.value
            self.error = error.__cause__ if type(error).__name__ == "CollectError" else error
            self.error = self.error or error


def run_tests(
    path: str, module_name: str, names: tuple[str, ...], relay: Relay | None
) -> tuple[tuple[int, ...], tuple[tuple[str, str], ...], BaseException | None]:
    """Return the passed and the failed tests in the file `path`, and the error that importing gave.

    With `relay`, importing `module_name` gives a module whose `names` the judge answers for.
    """
    pytest, collector = importlib.import_module("pytest"), _ResultCollector()
    if relay:
        module = sys.modules[module_name] = ModuleType(module_name)
        client = _RelayClient(relay)
        vars(module).update(__all__=names, __getattr__=functools.partial(client.get_name, names))
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    directory = os.path.dirname(path)
    pytest.main([path, "--rootdir", directory, "--confcutdir", directory, *_OPTIONS], [collector])
    passed = [hash_test_name(name) for name in collector.passed if name not in collector.failed]
    failed = list(collector.failed.items())
    return tuple(passed[:_MAX_RESULTS]), tuple(failed[:_MAX_RESULTS]), collector.error


class _RelayClient:
    """Makes stand-ins for the objects behind `relay`."""

    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._objects: dict[int, Any] = {}
        self._tags: dict[int, Any] = {}  # By the id of a stand-in.
        self._classes: dict[str, type] = {}
        self._exception_classes: dict[str, type] = {}

    def get_name(self, names: tuple[str, ...], name: str) -> Any:
        if name not in names:
            raise AttributeError(f"the module under test has no public name {name!r}")
        return self._request("get", name)

    def _request(self, operation: str, /, *arguments: Any, **keywords: Any) -> Any:
        sent = replace_items((arguments, keywords), lambda value: self._tags.get(id(value), value))
        kind, value, changed, output = self._relay(operation, *sent)
        sys.stdout.write(output)
        for key, content in changed:
            target = arguments[key] if type(key) is int else keywords[key]
            copy_into(target, replace_items(content, self._resolve))
        if kind == "raised":
            raise self._get_exception_class(value[0])(value[1])
        if kind == "exception class":
            return self._get_exception_class(value)
        return replace_items(value, self._resolve)

    def _get_exception_class(self, names: tuple[str, ...]) -> Any:
        """Return the class with the method resolution order `names`."""
        kind: Any = Exception
        for name in reversed(names):
            builtin = vars(builtins).get(name)
            if isinstance(builtin, type) and not name.endswith(("Group", "codeError", "lateError")):
                kind = builtin
            else:
                kind = self._exception_classes.setdefault(name, type(name, (kind,), {}))
        return kind

    def _resolve(self, value: Any) -> Any:
        if not is_object_tag(value):
            return value
        _, number, class_name, is_class = value
        if number not in self._objects:
            kind = self._get_class(class_name)
            stand_in = self._objects[number] = kind if is_class else object.__new__(kind)
            self._tags[id(stand_in)] = (OBJECT_TAG, number, class_name, is_class)
        return self._objects[number]

    def _get_class(self, name: str) -> type:
        if name not in self._classes:
            members = self._forward_methods("call", "getattr", "setattr", *RELAYED_METHODS)
            class_members = self._forward_methods("call", "getattr", "instancecheck")
            self._classes[name] = type("type", (type,), class_members)(name, (), members)
        return self._classes[name]

    def _forward_methods(self, *operations: str) -> dict[str, Any]:
        def forward(operation: str) -> Callable[..., Any]:
            def method(target: Any, /, *arguments: Any, **keywords: Any) -> Any:
                __tracebackhide__ = True
                if operation == "getattr" and arguments[0].startswith("_"):
                    raise AttributeError(f"{arguments[0]} is private to the module under test")
                if operation == "exit":
                    arguments = (None, None, None)
                is_local = operation in ("eq", "ne") and _compares_itself(arguments[0])
                return (
                    NotImplemented
                    if is_local
                    else self._request(operation, target, *arguments, **keywords)
                )

            return method

        return {f"__{operation}__": forward(operation) for operation in operations}


def _compares_itself(value: Any) -> bool:
    """Return whether `value` is such as `pytest.approx` or `mock.ANY`."""
    return type(value).__module__.partition(".")[0] in ("_pytest", "unittest")
