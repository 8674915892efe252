"""The submission's directory tree inside the scratch directory."""

import contextlib
import os
import posixpath
import shutil
import sys

from grader.model.submission import Submission
from grader.rpc.protocol import WorkerConfig

_MAX_COPIED_BYTES = 2**20  # Of support files. The others are read-only links.
_MAX_COPIED_FILES = 50

type _Listing = dict[str, tuple[int, ...]]


class Workspace:
    """Creating an instance writes the files of `submission`."""

    def __init__(self, config: WorkerConfig, submission: Submission) -> None:
        self._config = config
        self._submission = submission
        self.root = os.path.join(config.scratch_directory, "submission")
        self.directory = ""  # The working directory.
        self._listing: _Listing = {}
        self._copied_bytes = self._copied_files = 0
        os.mkdir(self.root)
        sources = {
            f: p.cells[0].text.encode() for f, p in submission.programs.items() if not p.notebook
        }
        for file, content in (sources | submission.files).items():
            with contextlib.suppress(OSError, ValueError):  # A name that this system cannot store.
                path = self.get_path(file)
                os.makedirs(os.path.dirname(path), exist_ok=True)
                with open(path, "wb") as stream:
                    stream.write(content)

    def get_path(self, file: str) -> str:
        """Return the absolute path of `file`, a path in the submission."""
        parts = [part.replace(":", "_") if os.name == "nt" else part for part in file.split("/")]
        return os.path.join(self.root, *parts)

    def enter_directory(self, file: str) -> bool:
        """Make the directory of `file` the working directory. Return False if another one is."""
        directory = os.path.dirname(self.get_path(file.removesuffix("/__init__.py")))
        if self.directory:
            return directory == self.directory
        self.directory = directory
        os.makedirs(directory, exist_ok=True)
        os.chdir(directory)
        for name, source in self._config.support_paths.items():
            self._add_support(source, os.path.join(directory, name))
        # Students also run their code from a directory above it, such as the course directory.
        parent = directory
        while parent != self.root:
            parent = os.path.dirname(parent)
            _link_entries(parent, directory)
        programs = self._submission.programs.values()
        if any("exercises" in cell.text for program in programs for cell in program.cells):
            _link_entries(directory, os.path.join(directory, "exercises"))
        return True

    def find_package(self, file: str) -> list[str]:
        """Return the names of the packages that contain `file`, outermost first."""
        names: list[str] = []
        directory = posixpath.dirname(file.removesuffix("/__init__.py"))
        while (
            f"{directory}/__init__.py" in self._submission.files.keys() | self._submission.programs
        ):
            directory, name = posixpath.split(directory)
            if not name.isidentifier():
                break
            names.insert(0, name)
        return names

    def save_state(self) -> None:
        """Record the state that `restore_state` returns to."""
        self._listing = self._list_entries()

    def restore_state(self) -> bool:
        """Delete the files created since `save_state`. Return False if another was changed."""
        try:
            listing = self._list_entries()
            for path in sorted(listing.keys() - self._listing.keys(), reverse=True):
                (os.rmdir if listing[path] == () else os.unlink)(path)
        except OSError:
            return False
        return self._listing.items() <= listing.items()

    def _list_entries(self) -> _Listing:
        listing: _Listing = {}
        directories = [self._config.scratch_directory]
        for directory in directories:
            with os.scandir(directory) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        directories.append(entry.path)
                        listing[entry.path] = ()
                    else:
                        status = entry.stat(follow_symlinks=False)
                        listing[entry.path] = (status.st_ino, status.st_size, status.st_ctime_ns)
        return listing

    def _add_support(self, source: str, target: str) -> None:
        """Put the course's `source` at `target`. Directories are merged; the course's file wins."""
        is_directory = os.path.isdir(source)
        if os.path.lexists(target) and not (is_directory and os.path.isdir(target)):
            (shutil.rmtree if os.path.isdir(target) else os.unlink)(target)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        self._copied_files += 1
        self._copied_bytes += 0 if is_directory else os.path.getsize(source)
        is_small = (
            self._copied_files <= _MAX_COPIED_FILES and self._copied_bytes <= _MAX_COPIED_BYTES
        )
        # Only on Linux does confinement prevent writing through a link.
        if not (is_small or os.path.lexists(target)) and sys.platform == "linux":
            os.symlink(source, target)
        elif is_directory:
            os.makedirs(target, exist_ok=True)
            for name in sorted(os.listdir(source)):
                self._add_support(os.path.join(source, name), os.path.join(target, name))
        else:
            shutil.copyfile(source, target)


def _link_entries(source: str, target: str) -> None:
    """Make the entries of the directory `source` visible in `target`, unless it has the name."""
    names = os.listdir(source)
    with contextlib.suppress(OSError):
        os.makedirs(target, exist_ok=True)
    for name in names:
        path = os.path.join(source, name)
        if not (target + os.sep).startswith(path + os.sep):  # That link would form a cycle.
            with contextlib.suppress(OSError):
                _link(path, os.path.join(target, name))


def _link(source: str, target: str) -> None:
    if sys.platform != "win32":
        os.symlink(source, target)
    elif not os.path.exists(target):
        (shutil.copytree if os.path.isdir(source) else shutil.copyfile)(source, target)
