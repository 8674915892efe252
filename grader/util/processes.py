"""Finding the members of a process group."""

import contextlib
import os
import sys

lazy import psutil


def list_process_group(leader: int) -> list[int]:
    """Return the ids of the processes in the group of the process `leader`."""
    if sys.platform == "win32":
        return [leader]
    members = []
    for pid in psutil.pids():
        with contextlib.suppress(OSError):
            if os.getpgid(pid) == leader:
                members.append(pid)
    return members
