"""What the interpreter does before and after a script, for a program that runs in a fork."""

import atexit
import contextlib
import gc
import io
import os
import sys
import traceback
from collections.abc import Iterator
from typing import Any

STREAM_NAMES = ("stdin", "stdout", "stderr")
_RUNNER_DIRECTORY = os.path.dirname(__file__)


def open_standard_stream(descriptor: int) -> io.TextIOWrapper:
    """Return a text stream on `descriptor`, as Python opens it for a redirected file."""
    raw = io.FileIO(descriptor, "w" if descriptor else "r", closefd=False)
    raw.name = f"<{STREAM_NAMES[descriptor]}>"
    buffer: Any = io.BufferedWriter(raw) if descriptor else io.BufferedReader(raw)
    errors = "backslashreplace" if descriptor == 2 else "surrogateescape"
    stream = io.TextIOWrapper(buffer, "utf-8", errors, "\n", line_buffering=descriptor == 2)
    vars(stream)["mode"] = "w" if descriptor else "r"
    return stream


def get_output_offset() -> int:
    """Return the number of bytes that have been written to standard output."""
    with contextlib.suppress(Exception):
        sys.stdout.flush()
        return os.lseek(1, 0, os.SEEK_CUR)
    return 0


def measure_stack_depth() -> int:
    """Return the number of frames up to and including the caller's."""
    return sum(1 for _ in traceback.walk_stack(sys._getframe(1)))


def get_exit_code(error: SystemExit) -> int:
    """Return the exit code for `error`, and print its message if it has one."""
    if error.code is None or isinstance(error.code, int):
        return (error.code or 0) & 0xFF
    with contextlib.suppress(Exception):
        print(error.code, file=sys.stderr)
    return 1


def remove_runner_frames(error: BaseException) -> BaseException:
    """Remove the frames of this package from the traceback of `error`, and return `error`."""
    entries, entry = [], error.__traceback__
    while entry:
        if not entry.tb_frame.f_code.co_filename.startswith(_RUNNER_DIRECTORY):
            entries.append(entry)
        entry = entry.tb_next
    for entry, following in zip(entries, [*entries[1:], None], strict=False):
        entry.tb_next = following
    return error.with_traceback(entries[0] if entries else None)


def finalize_interpreter(known_modules: set[str]) -> bool:
    """Do the visible parts of shutting down. Return whether stdout could be flushed."""
    with contextlib.suppress(BaseException):
        vars(sys.modules["threading"])["_shutdown"]()
    atexit._run_exitfuncs()
    _flush_stream(sys.stdout)
    has_finalizers = _flush_open_files()
    for name in sys.modules.keys() - known_modules:
        del sys.modules[name]
    if has_finalizers:  # A collection costs as much as the fork.
        gc.collect()
    _flush_stream(sys.stderr)
    return all([_flush_stream(sys.stdout), _flush_stream(sys.__stdout__)])


def _flush_open_files() -> bool:
    """Flush the files that the program left open. Return whether other objects have `__del__`."""
    objects = gc.get_objects()
    kinds = {kind for kind in set(map(type, objects)) if hasattr(kind, "__del__")}
    stream_kinds = {kind for kind in kinds if issubclass(kind, io.IOBase)}
    for stream in [value for value in objects if type(value) in stream_kinds]:
        _flush_stream(stream)
    return any(kind.__module__ != "_io" for kind in kinds)


def _flush_stream(stream: Any) -> bool:
    try:
        stream.flush()
    except Exception as error:
        return not isinstance(error, OSError) or isinstance(error, io.UnsupportedOperation)
    return True


@contextlib.contextmanager
def restore_interpreter() -> Iterator[None]:
    """Undo the usual changes of a program that ran in this process."""
    names = ("argv", "dont_write_bytecode", *STREAM_NAMES, *(f"__{n}__" for n in STREAM_NAMES))
    attributes, path = {name: getattr(sys, name) for name in names}, list(sys.path)
    modules, limit, directory = dict(sys.modules), sys.getrecursionlimit(), os.getcwd()
    descriptors = [os.dup(descriptor) for descriptor in range(3)]
    try:
        yield
    finally:
        for descriptor, duplicate in enumerate(descriptors):
            os.dup2(duplicate, descriptor)
            os.close(duplicate)
        vars(sys).update(attributes)
        sys.path[:] = path
        sys.modules.update(modules)
        sys.setrecursionlimit(limit)
        os.chdir(directory)
        gc.unfreeze()
