"""Refusing the operations by which a test could execute student-made bytes in the judge."""

import contextlib
import functools
import re
import sys
import types
from collections.abc import Iterator
from typing import Any

from grader.rpc.proxies import UnsupportedOperationError

# An audit hook slows everything down, so it is installed only for tests that mention these.
RISKY_SOURCE = re.compile(
    r"pickle|joblib|dill|shelve|torch|subprocess|pexpect|runpy|system\(|popen|spawn|exec\w*\(|"
    r"spec_from|Loader|doctest|timeit"
)
_PROCESS_EVENTS = {"subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn"}
_DATA_GLOBALS = re.compile(
    r"numpy[\w.]*:(_reconstruct|_frombuffer|scalar|ndarray|dtype)|_codecs:encode|"
    r"(builtins|__builtin__):(set|frozenset|complex|range|slice|bytearray|list|dict|int|float)|"
    r"collections:(OrderedDict|defaultdict|deque|Counter)|datetime:(date|datetime|timedelta)"
)
_guarded: list[tuple[str, str]] = []


@contextlib.contextmanager
def refuse_unsafe_operations(untrusted_directory: str, course_directory: str) -> Iterator[None]:
    """Refuse child processes, unpickled code, and running files in `untrusted_directory`."""
    _install_hook()
    _guarded.append((untrusted_directory, course_directory))
    try:
        yield
    finally:
        _guarded.pop()


@functools.cache
def _install_hook() -> None:
    sys.addaudithook(_audit_event)


def _audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _guarded:
        return
    if event in _PROCESS_EVENTS:
        raise UnsupportedOperationError("starting a process from a test")
    if event == "pickle.find_class" and not _DATA_GLOBALS.fullmatch(":".join(arguments)):
        raise UnsupportedOperationError(f"unpickling {'.'.join(arguments)} in a test")
    if event == "exec" and isinstance(arguments[0], types.CodeType):
        directory, course_directory = _guarded[-1]
        caller = sys._getframe(1)
        is_runner = caller.f_globals.get("__name__") in ("runpy", "timeit")
        is_doctest = caller.f_globals.get("__name__") == "doctest"
        is_outside = arguments[0].co_filename.startswith(directory) or (
            caller.f_code.co_filename.startswith("<frozen importlib")
            and not re.match(r"<|/|\w:", arguments[0].co_filename)
        )
        if is_outside or is_runner or caller.f_code.co_filename.startswith(course_directory):
            raise UnsupportedOperationError(
                "executing source text in a test, other than by `import`"
            )
        if is_doctest:
            raise UnsupportedOperationError(
                "running doctest in a test (list the exercise under `doctests` in course.toml)"
            )
