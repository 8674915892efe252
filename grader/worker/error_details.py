"""What a student needs to understand an exception: a suggestion, and the variables' values."""

import contextlib
import linecache
import re
import reprlib
import traceback
from collections.abc import Iterator
from types import FrameType, ModuleType
from typing import Any

import numpy as np

_MAX_VALUES = 6
_PLAIN_TYPES = (int, float, complex, bool, str, bytes, range, type(None), np.generic)
_STRINGS_AND_COMMENT = re.compile(r"""(?<![fF])("[^"]*"|'[^']*')|#.*""")
_NAME = re.compile(r"(?<![\w.])([^\W\d]\w*)(?:\.(\w+))?")


class _ValueFormatter(reprlib.Repr):
    """Never calls the student's own `__repr__`, which may be slow or broken."""

    def repr_instance(self, value: Any, level: int) -> str:
        if isinstance(value, np.generic):
            return str(value)
        if type(value) is np.ndarray:
            return f"<{value.dtype} array of shape {value.shape}>"
        return repr(value) if type(value) in _PLAIN_TYPES else f"<{type(value).__name__} object>"


_format_value = _ValueFormatter(maxlevel=2, maxlist=8, maxtuple=8, maxstring=50).repr


def find_suggestion(error: BaseException) -> str:
    """Return what Python adds to the message of `error` in a traceback, if anything."""
    if type(error) in (NameError, AttributeError, ImportError):
        with contextlib.suppress(Exception):
            summary = traceback.TracebackException.from_exception(error, limit=0, compact=True)
            return str(summary).removeprefix(str(error)).lstrip(". ")[:200]
    return ""


def describe_variables(frame: FrameType, line: int) -> list[str]:
    """Return "name = value" for the variables that `line` of `frame` names."""
    text = _STRINGS_AND_COMMENT.sub("", linecache.getline(frame.f_code.co_filename, line)[:500])
    descriptions: dict[str, str] = {}
    with contextlib.suppress(Exception):
        for name, value in _iter_variables(frame, text):
            code = _format_value(value).encode(errors="backslashreplace").decode()[:120]
            is_cut = type(value) in (list, tuple, str, dict, set) and "..." in code
            descriptions[name] = f"{name} = {code}" + (f" (length {len(value)})" if is_cut else "")
    return list(descriptions.values())[:_MAX_VALUES]


def _iter_variables(frame: FrameType, text: str) -> Iterator[tuple[str, Any]]:
    local_names = frame.f_code.co_varnames
    visible = {n: v for n, v in frame.f_globals.items() if n not in local_names}
    visible |= frame.f_locals
    for name, attribute in _NAME.findall(text):
        if name in visible and not (callable(value := visible[name]) or type(value) is ModuleType):
            attributes = getattr(value, "__dict__", {})
            is_field = attribute in attributes
            yield (f"{name}.{attribute}", attributes[attribute]) if is_field else (name, value)
