"""Atomic writes, overwrite guards, digests and versioned files."""

import contextlib
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from grader.errors import GraderError


class _VersionHeader(msgspec.Struct):
    format: int


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace `path` with `content` in one step. An existing file keeps its mode and owner."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    previous = path.stat() if path.exists() else None
    try:
        partial.touch(0o600 if previous else 0o666, exist_ok=False)
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        # Some file systems have no modes, and only root can change a file's user.
        if previous and hasattr(os, "chown"):
            with contextlib.suppress(OSError):
                os.chown(partial, previous.st_uid if os.geteuid() == 0 else -1, previous.st_gid)
        if previous:
            with contextlib.suppress(OSError):
                partial.chmod(previous.st_mode & 0o7777)
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def write_new_files(directory: Path, files: Mapping[str, bytes]) -> None:
    """Write `files` under `directory`. If any of them exists, write none and raise GraderError."""
    for name in files:
        if (directory / name).exists():
            raise GraderError(f"{directory / name} already exists. Move it. Nothing was changed.")
    for name, content in files.items():
        write_atomically(directory / name, content)


def require_replaceable(path: Path, signature: bytes, kind: str) -> None:
    """Raise GraderError if the file `path` lacks the `signature` of output of this `kind`."""
    if path.is_file() and path.stat().st_size and signature not in path.read_bytes():
        raise GraderError(f"{path} exists and is not {kind}. Choose another name.")


def read_text(path: Path) -> str:
    """Return the text of the UTF-8 file `path`, without any byte order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise GraderError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def compute_digest(*parts: bytes | str) -> str:
    """Return a 128-bit hexadecimal digest of `parts` and their order."""
    hasher = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        hasher.update(b"%d:" % len(data))
        hasher.update(data)
    return hasher.hexdigest()[:32]


def require_format(path: Path, version: int, max_version: int) -> None:
    """Raise GraderError if the format `version` of `path` is later than `max_version`."""
    if version > max_version:
        raise GraderError(f"{path} has format {version}, newer than {max_version}. Upgrade grader.")


def read_versioned[T](
    path: Path, schema: type[T], max_version: int, codec: Any = msgspec.json
) -> T:
    """Decode `path` as `schema` with `codec`, if its format is at most `max_version`.

    Raises DecodeError if the file is corrupt.
    """
    content = path.read_bytes()
    require_format(path, codec.decode(content, type=_VersionHeader).format, max_version)
    stored: T = codec.decode(content, type=schema)
    return stored
