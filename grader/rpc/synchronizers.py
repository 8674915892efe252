"""Process state that a test and the code under test share under plain pytest."""

import contextlib
import os
import random
import shutil
import time
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

_RECENT_NANOSECONDS = 10**8  # A file this new can change again without a new timestamp.
_time_ns, _scandir, _open = time.time_ns, os.scandir, open  # A test may patch these.


class RandomState:
    """The global generators of `random` and numpy. Nothing is sent until one of them changes."""

    def __init__(self) -> None:
        self._state = self._get_state()

    def collect_changes(self) -> Any:
        previous, self._state = self._state, self._get_state()
        changes = tuple(
            new if new != old else None for old, new in zip(previous, self._state, strict=True)
        )
        return changes if any(changes) else None

    def apply_changes(self, changes: Any) -> None:
        python_state, numpy_state = changes
        if python_state:
            random.setstate(python_state)
        if numpy_state:
            name, keys, position, *rest = numpy_state
            if not 0 <= position <= 624:
                raise ValueError("invalid position")
            state: Any = (name, np.frombuffer(keys, np.uint32), position, *rest)
            np.random.set_state(state)
        self._state = self._get_state()

    def _get_state(self) -> tuple[Any, Any]:
        numpy_state: Any = np.random.get_state()
        name, keys, *rest = numpy_state
        return random.getstate(), (name, keys.tobytes(), *rest)


class FileTree:
    """The regular files and directories below `root`, and the working directory.

    Each process has its own tree, so that the judge never follows a link that a worker made.
    """

    def __init__(self, root: str) -> None:
        self._root = Path(root)
        self._entries, self._directory = self._scan_entries(), os.getcwd()

    def collect_changes(self) -> Any:
        previous, self._entries = self._entries, self._scan_entries()
        changes: list[tuple[str, bytes | bool]] = [
            (name, False) for name in previous.keys() - self._entries.keys()
        ]
        for name, (status, _) in self._entries.items():
            old_status, old_content = previous.get(name, (None, None))
            if status != old_status or old_content not in (None, old_content and self._read(name)):
                changes.append((name, self._read(name) if status else True))
        previous_directory, self._directory = self._directory, os.getcwd()
        directory = self._directory if self._directory != previous_directory else None
        return (changes, directory) if changes or directory else None

    def apply_changes(self, changes: Any) -> None:
        entries, directory = changes
        for name, content in entries:  # True is a directory, and False a deleted entry.
            path = self._root / name
            if (
                ".." in PurePosixPath(name).parts
                or not path.parent.resolve().is_relative_to(self._root)
                or path == self._root
            ):
                raise ValueError("invalid path")
            if path.is_symlink() or (path.is_file() and type(content) is bool):
                path.unlink()
            elif path.is_dir() and content is not True:
                shutil.rmtree(path)
            if content is not False:
                (path if content is True else path.parent).mkdir(parents=True, exist_ok=True)
            if type(content) is bytes:
                path.write_bytes(content)
        if directory and Path(directory).resolve().is_relative_to(self._root):
            os.chdir(directory)
        self._entries, self._directory = self._scan_entries(), os.getcwd()

    def _read(self, name: str) -> bytes:
        with contextlib.suppress(OSError), _open(f"{self._root}/{name}", "rb") as file:
            return file.read()
        return b""

    def _scan_entries(self) -> dict[str, tuple[tuple[int, ...], bytes | None]]:
        entries: dict[str, tuple[tuple[int, ...], bytes | None]] = {}
        directories, recent = [""], _time_ns() - _RECENT_NANOSECONDS
        for directory in directories:
            with contextlib.suppress(OSError), _scandir(f"{self._root}/{directory}") as listing:
                for entry in listing:
                    name = directory + entry.name
                    if entry.is_dir(follow_symlinks=False):
                        entries[name] = (), None
                        directories.append(f"{name}/")
                    elif entry.is_file(follow_symlinks=False):
                        status = entry.stat()
                        content = self._read(name) if status.st_ctime_ns > recent else None
                        entries[name] = (status.st_size, status.st_ctime_ns), content
        return entries
