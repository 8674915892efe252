"""Emptying and measuring the directories that a worker writes to."""

import contextlib
import os
import shutil
import sys

from grader.rpc.protocol import WorkerConfig

_FORCE_REMOVAL = 'command -p chmod -R u+rwx "$0"; command -p rm -rf "$0"'


def empty_scratch(config: WorkerConfig) -> None:
    """Delete what a worker left in the directories of `config`. No worker may be running."""
    for directory in (config.scratch_directory, config.shared_memory_directory):
        for entry in list(os.scandir(directory)):
            if not entry.is_dir(follow_symlinks=False):
                os.unlink(entry)
                continue
            with contextlib.suppress(RecursionError):
                shutil.rmtree(entry, ignore_errors=True)
            if sys.platform != "win32" and os.path.lexists(entry):  # Too deep, or without access.
                os.spawnv(os.P_WAIT, "/bin/sh", ["sh", "-c", _FORCE_REMOVAL, entry.path])


def exceeds_quota(config: WorkerConfig, max_bytes: int, max_entries: int) -> bool:
    """Return whether the directories of `config` hold more than `max_bytes` or `max_entries`."""
    size = entry_count = 0
    directories = [config.scratch_directory, config.shared_memory_directory]
    while directories:
        try:
            with os.scandir(directories.pop()) as entries:
                for entry in entries:
                    entry_count += 1
                    if entry.is_dir(follow_symlinks=False):
                        directories.append(entry.path)
                    else:
                        size += entry.stat(follow_symlinks=False).st_size
                    if entry_count > max_entries or size > max_bytes:
                        return True
        except FileNotFoundError, NotADirectoryError:
            continue
        except OSError:  # A directory that is too deep to read, or unreadable.
            return True
    return False
