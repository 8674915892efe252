"""What student code may do to an object that a check has passed to it.

It may call the object, use its operators, and read or set public attributes. No such step may
lead to the judge's globals, to a library class that could be instantiated, or to a mock's records.
"""

import functools
import sys
import types
from typing import Any

from grader.rpc.operations import OPERATIONS
from grader.rpc.proxies import UnsupportedOperationError

_OPERATIONS = {
    "special",
    "getattr",
    "setattr",
    "delattr",
    "repr",
    "str",
    "format",
    "copy",
    "deepcopy",
}
_READABLE_DUNDERS = {"__name__", "__qualname__", "__doc__", "__module__"}
_INTERNAL_TYPES = (types.FrameType, types.CodeType, types.TracebackType, types.CellType)
_INTERNAL_MODULES = {"ctypes", "_ctypes", "_cffi_backend", "pytest", "_pytest", "pluggy", "grader"}


def perform_operation(
    operation: str, target: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    """Perform `operation` on `target`, which the judge has exported, if student code may."""
    if isinstance(target, type) and not is_test_code(target):
        raise UnsupportedOperationError(f"using the class {target.__name__} of the test's process")
    if operation == "call":
        return target(*arguments, **keywords)
    if operation not in _OPERATIONS:
        raise UnsupportedOperationError(f"{operation}() on an object of the test")
    if operation.endswith("attr"):
        name = arguments[0]
        is_readable = operation == "getattr" and name in _READABLE_DUNDERS
        if type(name) is not str or (not is_readable and _is_private(target, name)):
            raise AttributeError(f"the attribute {name!r} of the test's object is not accessible")
    return OPERATIONS[operation](target, *arguments)


def require_exportable(value: Any) -> None:
    """Raise UnsupportedOperationError if `value` gives access to the judge's internals."""
    kind = type(value)
    if kind in _INTERNAL_TYPES or kind.__module__.partition(".")[0] in _INTERNAL_MODULES:
        raise UnsupportedOperationError(f"passing a {kind.__name__} to the student's code")


def is_test_code(definition: Any) -> bool:
    """Return whether the class or function `definition` was written in a check or a doctest."""
    module = sys.modules.get(getattr(definition, "__module__", None) or "builtins")
    file = getattr(module, "__file__", "") or ""
    is_library = file.startswith((sys.prefix, sys.base_prefix)) or "-packages" in file
    return module is None or bool(file and not is_library)


def find_global_path(value: Any) -> str | None:
    """Return `module:name` if `value` is a module, class or function that the worker can import."""
    if type(value) is types.ModuleType:
        return value.__name__
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    is_library = callable(value) and type(name) is str and not is_test_code(value)
    if is_library and vars(sys.modules[module or "builtins"]).get(str(name)) is value:
        return f"{module or 'builtins'}:{name}"
    return None


def _is_private(target: Any, name: str) -> bool:
    mock = sys.modules.get("unittest.mock")
    if mock and issubclass(type(target), mock.NonCallableMock) and name in _list_mock_attributes():
        return True
    return name.startswith("_")


@functools.cache
def _list_mock_attributes() -> set[str]:
    mock = sys.modules["unittest.mock"]
    return {*dir(mock.NonCallableMock), *dir(mock.AsyncMock), "method_calls"}
