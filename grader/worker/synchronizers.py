"""The worker's side of the state that only flows in one direction."""

import logging
import os
import pkgutil
import warnings
from typing import Any

from grader.rpc.synchronizers import FileTree
from grader.worker.streams import Streams

_MAX_MESSAGES = 1000
_ABSENT = object()


class NotebookFileTree(FileTree):
    """Created before a notebook runs, so that its first changes are the files that it wrote."""

    _has_reported = False

    def apply_changes(self, changes: Any) -> None:
        entries = self._entries
        super().apply_changes(changes)
        if not self._has_reported:
            self._entries = entries

    def collect_changes(self) -> Any:
        self._has_reported = True
        return super().collect_changes()


class PatchReceiver:
    """Applies the patches that a test makes to libraries, and to the environment variables."""

    def __init__(self) -> None:
        self._originals: dict[tuple[str, str], Any] = {}

    def collect_changes(self) -> None:
        return None

    def apply_changes(self, changes: Any) -> None:
        for path, name, *replacement in changes:  # Without a replacement, the patch has ended.
            if path == "environ":
                os.environ.pop(name, None)
                os.environ.update(dict.fromkeys([name] * len(replacement), *replacement))
                continue
            target = pkgutil.resolve_name(path)
            original = self._originals.setdefault((path, name), vars(target).get(name, _ABSENT))
            value = replacement[0] if replacement else original
            if value is not _ABSENT:
                setattr(target, name, value)
            elif name in vars(target):
                delattr(target, name)


class DiagnosticsSender:
    """Sends the warnings, log records and standard error of student code, which uses `streams`."""

    def __init__(self, streams: Streams) -> None:
        self._streams = streams
        self._warnings: list[Any] = []
        warnings.simplefilter("always", append=True)
        warnings.filters[:] = [f for f in warnings.filters if f[0] != "ignore" or f[2] is Warning]  # type: ignore[index]
        warnings.showwarning = self._record_warning
        self._records: list[tuple[str, int, bool, str]] = []
        handler: Any = logging.Handler()
        handler.emit = self._record_log
        logging.root.addHandler(handler)
        logging.root.setLevel(1)  # The test's own loggers decide which records count.
        streams.take_output("stderr")

    def collect_changes(self) -> Any:
        changes = tuple(self._warnings), tuple(self._records), self._streams.take_output("stderr")
        self._warnings.clear()
        self._records.clear()
        return changes if any(changes) else None

    def apply_changes(self, changes: Any) -> None:
        pass

    def _record_warning(self, message: Any, *_: Any, **__: Any) -> None:
        if len(self._warnings) < _MAX_MESSAGES:
            self._warnings.append(message)

    def _record_log(self, record: logging.LogRecord) -> None:
        if len(self._records) < _MAX_MESSAGES:
            has_own_level = logging.getLogger(record.name).getEffectiveLevel() != 1
            self._records.append((record.name, record.levelno, has_own_level, record.getMessage()))
