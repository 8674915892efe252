"""Finding the files that a program wrote, and undoing its changes before the next run."""

import contextlib
import os
import shutil
import stat
from pathlib import Path

type _Status = tuple[int, ...]

_OLD_TIMESTAMP = 10**9  # Any write then changes a file's time, however coarse the clock is.


class DirectorySnapshot:
    """The entries below `root`. Symbolic links are not followed."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._statuses: dict[str, _Status] = {}
        self._contents: dict[str, bytes | str | None] = {}  # A file, a link or a directory.

    def update(self) -> None:
        """Make the current entries the ones that `restore` returns to."""
        current = self._list_statuses()
        for path in self._list_changed(current):
            if stat.S_ISREG(mode := current[path][0]):
                self._contents[path] = Path(path).read_bytes()
                self._statuses[path] = _backdate_file(path)
            elif stat.S_ISLNK(mode) or stat.S_ISDIR(mode):
                self._contents[path] = os.readlink(path) if stat.S_ISLNK(mode) else None
                self._statuses[path] = current[path]
        self._statuses = {p: status for p, status in self._statuses.items() if p in current}

    def write_files(self, files: dict[str, bytes]) -> dict[str, _Status]:
        """Write `files`, by path, and return their statuses for `restore`."""
        statuses = {}
        for path, content in files.items():
            self._remove_links(path)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            Path(path).write_bytes(content)
            statuses[path] = _backdate_file(path)
        return statuses

    def restore(self, given: dict[str, _Status]) -> dict[str, bytes]:
        """Undo all changes. Return the files that were written, except unchanged `given` ones."""
        current, written = self._list_statuses(), {}
        changed = self._list_changed(current)
        for path in changed:
            if stat.S_ISREG(current[path][0]) and current[path] != given.get(path):
                with contextlib.suppress(OSError):
                    written[path] = Path(path).read_bytes()
        for path in reversed(changed):
            (shutil.rmtree if stat.S_ISDIR(current.pop(path)[0]) else os.unlink)(path)
        for path in sorted(self._statuses):
            if path not in current or not os.path.lexists(path):
                self._create_entry(path)
        return written

    def _create_entry(self, path: str) -> None:
        match self._contents[path]:
            case bytes(content):
                Path(path).write_bytes(content)
                _backdate_file(path)
            case str(target):
                os.symlink(target, path)
            case None:
                os.mkdir(path)
        self._statuses[path] = _summarize_status(os.lstat(path))

    def _remove_links(self, path: str) -> None:
        """Replace each link on the way to `path`, as to read-only support files, by a directory."""
        for part in map(str, [*reversed(Path(path).parents), path]):
            if part.startswith(self._root) and os.path.islink(part):
                target = os.path.realpath(part)
                os.unlink(part)
                if part != path:
                    os.mkdir(part)
                    for name in os.listdir(target):
                        os.symlink(os.path.join(target, name), os.path.join(part, name))

    def _list_changed(self, current: dict[str, _Status]) -> list[str]:
        return sorted(path for path in current if current[path] != self._statuses.get(path))

    def _list_statuses(self) -> dict[str, _Status]:
        statuses, directories = {}, [self._root]
        for directory in directories:
            with os.scandir(directory) as entries:
                for entry in entries:
                    statuses[entry.path] = _summarize_status(os.lstat(entry.path))
                    directories += [entry.path] if entry.is_dir(follow_symlinks=False) else []
        return statuses


def _summarize_status(status: os.stat_result) -> _Status:
    if stat.S_ISDIR(status.st_mode):
        return (stat.S_IFDIR,)
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns


def _backdate_file(path: str) -> _Status:
    with contextlib.suppress(OSError):  # Denied where the sandbox has no broker.
        os.utime(path, (_OLD_TIMESTAMP, _OLD_TIMESTAMP))
    return _summarize_status(os.lstat(path))
