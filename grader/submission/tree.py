"""Directories and zip archives as one lazy tree type, without extracting or following links."""

import contextlib
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Literal, NamedTuple

from grader.errors import SubmissionError

type NodeKind = Literal["file", "directory", "link", "special", "escaping"]
type _Members = list[tuple[str, zipfile.ZipInfo]]  # Each with its remaining path.
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    ValueError,
    OverflowError,
)


class UnreadableFileError(SubmissionError):
    """A corrupt or encrypted file. Other files of the submission may still be readable."""


class Node(NamedTuple):
    """A file or directory. `read` and `children` access it on demand."""

    name: str
    kind: NodeKind
    size: int = 0
    read: Callable[[], bytes] = bytes
    children: Callable[[], list[Node]] = list

    def with_name(self, name: str) -> Node:
        """Return a copy of this node that is named `name`."""
        return self._replace(name=name)


def read_disk_node(path: Path) -> Node:
    """Return the node for `path`, without following a symbolic link."""
    name = _normalize_name(path.name)
    metadata = path.lstat()
    if stat.S_ISDIR(metadata.st_mode):
        return Node(name, "directory", children=partial(_list_directory, path))
    if stat.S_ISREG(metadata.st_mode):
        return Node(name, "file", metadata.st_size, path.read_bytes)
    return Node(name, "link" if stat.S_ISLNK(metadata.st_mode) else "special")


def read_zip_nodes(name: str, stream: IO[bytes]) -> list[Node]:
    """Return the top-level nodes of the zip `name`. `stream` must stay open while they are read."""
    try:
        archive = zipfile.ZipFile(stream)
    except _ZIP_ERRORS as error:
        raise UnreadableFileError(f"{name} is empty, truncated or not a zip archive") from error
    return _build_nodes(archive, [(_decode_name(info), info) for info in archive.infolist()])


def _list_directory(path: Path) -> list[Node]:
    return [read_disk_node(child) for child in sorted(path.iterdir())]


def _build_nodes(archive: zipfile.ZipFile, members: _Members) -> list[Node]:
    nodes = []
    directories: dict[str, _Members] = {}
    for path, info in members:
        first, slash, rest = path.partition("/")
        if first == ".." or re.match(r"/|[A-Za-z]:/", path):
            nodes.append(Node(_decode_name(info), "escaping"))
        elif slash:
            directories.setdefault(first, []).append((rest, info))
        elif stat.S_ISLNK(info.external_attr >> 16):
            nodes.append(Node(first, "link"))
        elif first:
            nodes.append(Node(first, "file", info.file_size, partial(_read_member, archive, info)))
    for name, children in directories.items():
        nodes.append(Node(name, "directory", children=partial(_build_nodes, archive, children)))
    return sorted(nodes, key=lambda node: node.name)


def _decode_name(info: zipfile.ZipInfo) -> str:
    name = info.filename
    if not info.flag_bits & 0x800:  # macOS and several LMSs write UTF-8 without the flag.
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()
    # PowerShell writes backslashes, and zipping the current directory adds "./".
    return re.sub(r"(?<=/)/+|(?<![^/])\./+", "", _normalize_name(name).replace("\\", "/"))


def _normalize_name(name: str) -> str:
    """Return `name` in NFC, with lone surrogates replaced so that JSON can encode it."""
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def _read_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    name = _decode_name(info)
    if info.flag_bits & 1:
        raise UnreadableFileError(f"{name} is encrypted with a password")
    # zipfile can bound the output of these two methods only.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UnreadableFileError(f"{name} is compressed with a method other than Deflate")
    try:
        with archive.open(info) as member:
            return member.read(info.file_size + 1)
    except _ZIP_ERRORS as error:
        raise UnreadableFileError(f"{name} is damaged inside its archive") from error
