"""Reading one submission from a directory, a repository, a single file or a zip archive."""

import io
import posixpath
from pathlib import Path

from grader.errors import SubmissionError
from grader.submission.tree import Node, UnreadableFileError, read_disk_node, read_zip_nodes

MAX_FILE_MB = 64
MAX_TOTAL_MB = 128
MAX_FILES = 2000
MAX_ARCHIVE_ENTRIES = 50_000  # Including ignored entries: enough for a zipped virtual environment.
MAX_ARCHIVE_DEPTH = 3
MAX_DIRECTORY_DEPTH = 32

NOT_READ = "Not read:"  # The prefix of a note about a skipped file that may contain work.

_CODE_SUFFIXES = (".py", ".ipynb")
_IGNORED = {"__macosx", "__pycache__", "node_modules", "site-packages", "thumbs.db", "desktop.ini"}
_VENV_MARKERS = {"pyvenv.cfg", "conda-meta"}
_VENV_DIRECTORIES = {"bin", "etc", "include", "lib", "lib64", "scripts", "share"}


def read_files(path: Path, notes: list[str] | None = None) -> dict[str, bytes]:
    """Return the files at `path` by relative name, with archives expanded: `work.zip/gates.py`.

    A message is appended to `notes` for each skipped file.
    """
    if not path.exists():
        raise SubmissionError(f"{path} does not exist.")
    return read_node(read_disk_node(path.resolve()).with_name(path.name), notes)


def read_node(node: Node, notes: list[str] | None = None) -> dict[str, bytes]:
    """Return the files below `node`, appending to `notes` as `read_files` does."""
    reader = _Reader()
    try:
        reader.add_node(node, "", 0, is_root=True)
    except OSError as error:
        raise SubmissionError(f"{node.name} cannot be read: {error.strerror}.") from error
    has_code = any(name.lower().endswith(_CODE_SUFFIXES) for name in reader.files)
    if reader.warnings and not has_code:
        raise SubmissionError(" ".join(reader.warnings[:5]))
    if notes is not None:
        notes += reader.warnings
        if reader.ignored and not has_code:  # Otherwise they are irrelevant.
            notes.append(f"Ignored as hidden or system files: {', '.join(reader.ignored[:10])}.")
    return reader.files


def is_ignored_name(name: str) -> bool:
    """Return whether `name` is a hidden or tool-generated file or directory."""
    return name.startswith(".") or name.lower() in _IGNORED


class _Reader:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.warnings: list[str] = []
        self.ignored: list[str] = []
        self._node_count = 0
        self._total_bytes = 0
        self._archive_entry_count = 0

    def add_node(self, node: Node, prefix: str, zip_depth: int, *, is_root: bool = False) -> None:
        """Read `node`, which is in the directory `prefix` and inside `zip_depth` archives."""
        name = prefix + node.name
        child_prefix = "" if is_root else name + "/"
        self._node_count += 1
        if self._node_count > MAX_FILES:
            raise SubmissionError(f"The submission has more than {MAX_FILES} files.")
        try:
            if node.kind == "escaping":
                raise SubmissionError(f"The path {node.name} leads out of its archive.")
            if node.kind == "link":
                raise UnreadableFileError(f"{name} is a link, and links are never followed")
            if node.kind == "special":
                raise UnreadableFileError(f"{name} is not a regular file")
            if node.kind == "directory":
                self._add_nodes(node.children(), child_prefix, zip_depth)
            elif name.lower().endswith(".zip"):
                self._add_nodes(self._open_zip(node, name, zip_depth), child_prefix, zip_depth + 1)
            else:
                self._store_file(name, self._read_file(node, name, zip_depth))
        except UnreadableFileError as error:
            self.warnings.append(f"{NOT_READ} {error}.")

    def _add_nodes(self, nodes: list[Node], prefix: str, zip_depth: int) -> None:
        if prefix.count("/") > MAX_DIRECTORY_DEPTH:
            raise SubmissionError(f"Directories are nested more than {MAX_DIRECTORY_DEPTH} deep.")
        # Skip only the environment's directories: after `python -m venv .` the work is beside them.
        is_venv = any(node.name in _VENV_MARKERS for node in nodes)
        excluded = _VENV_DIRECTORIES | _VENV_MARKERS if is_venv else ()
        for node in nodes:
            is_ignored = is_ignored_name(node.name) or node.name.lower() in excluded
            if is_ignored and node.kind != "escaping":
                self.ignored.append(prefix + node.name)
            else:
                self.add_node(node, prefix, zip_depth)

    def _open_zip(self, node: Node, name: str, zip_depth: int) -> list[Node]:
        if zip_depth == MAX_ARCHIVE_DEPTH:
            raise SubmissionError(f"{name}: archives are nested more than {zip_depth} deep.")
        content = self._read_file(node, name, zip_depth)
        # Much faster than listing the entries.
        self._archive_entry_count += content.count(b"PK\x01\x02")
        if self._archive_entry_count > MAX_ARCHIVE_ENTRIES:
            raise SubmissionError(f"{name} has more than {MAX_ARCHIVE_ENTRIES} entries.")
        return read_zip_nodes(name, io.BytesIO(content))

    def _read_file(self, node: Node, name: str, zip_depth: int) -> bytes:
        if node.size > MAX_FILE_MB << 20:
            message = f"{name} is larger than {MAX_FILE_MB} MB"
            if zip_depth or name.lower().endswith((*_CODE_SUFFIXES, ".zip")):
                raise SubmissionError(message + ".")
            raise UnreadableFileError(message)  # Typically a data set or a video.
        self._total_bytes += node.size
        if self._total_bytes > MAX_TOTAL_MB << 20:
            raise SubmissionError(f"The submission is larger than {MAX_TOTAL_MB} MB unpacked.")
        return node.read()

    def _store_file(self, name: str, content: bytes) -> None:
        """Keep both files if an archive repeats `name`, so that neither is chosen silently."""
        stem, suffix = posixpath.splitext(name)
        copy_number = 1
        while self.files.setdefault(name, content) != content:
            copy_number += 1
            name = f"{stem} ({copy_number}){suffix}"
