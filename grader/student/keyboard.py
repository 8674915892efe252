"""Reads single key presses on every platform. Ctrl-C still raises KeyboardInterrupt."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator

type KeyReader = Callable[[float], str]  # Takes a timeout in seconds. Returns a key, or "".


def _wait_without_input(timeout: float) -> str:
    time.sleep(timeout)
    return ""


if sys.platform == "win32":
    import msvcrt

    @contextlib.contextmanager
    def _open_terminal() -> Iterator[KeyReader]:
        yield lambda timeout: msvcrt.getwch() if msvcrt.kbhit() else _wait_without_input(timeout)

else:
    import select
    import termios
    import tty

    def _read_key(timeout: float) -> str:
        if not select.select([0], [], [], timeout)[0]:
            return ""
        return os.read(0, 1).decode("latin-1") or "q"  # The terminal has closed.

    @contextlib.contextmanager
    def _open_terminal() -> Iterator[KeyReader]:
        attributes = termios.tcgetattr(0)
        tty.setcbreak(0)
        try:
            yield _read_key
        finally:
            termios.tcsetattr(0, termios.TCSADRAIN, attributes)


def open_keyboard() -> contextlib.AbstractContextManager[KeyReader]:
    """Return a context manager that yields a key reader and then restores the terminal."""
    return _open_terminal() if sys.stdin.isatty() else contextlib.nullcontext(_wait_without_input)
