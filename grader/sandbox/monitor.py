"""Measuring a worker and its child processes from outside, where student code cannot interfere."""

import contextlib
import sys
from dataclasses import dataclass

lazy import psutil

from grader.util.processes import list_process_group


@dataclass
class Usage:
    """One sample of a worker's process group."""

    cpu_seconds: float = 0.0  # Since the previous sample.
    memory_bytes: int = 0
    thread_count: int = 0
    is_sleeping: bool = False  # No thread is running, or waiting for a core or the disk.
    has_exited: bool = False


class ResourceMonitor:
    """Samples the process group of the worker `pid`. It may wait for the broker `broker_pid`."""

    def __init__(self, pid: int, broker_pid: int) -> None:
        self._pid, self._broker_pid = pid, broker_pid
        self._cpu_seconds: float | None = None

    def reset(self) -> None:
        """Make the next sample report no CPU time."""
        self._cpu_seconds = None

    def take_sample(self) -> Usage:
        """Return the current usage."""
        usage, cpu_seconds, processes = Usage(has_exited=True), 0.0, []
        for pid in list_process_group(self._pid):
            with contextlib.suppress(psutil.Error), (process := psutil.Process(pid)).oneshot():
                cpu_seconds += sum(process.cpu_times()[:4])  # Its own, and its ended children's.
                usage.thread_count += process.num_threads()
                usage.memory_bytes += process.memory_info().rss
                usage.has_exited &= pid != self._pid or process.status() == psutil.STATUS_ZOMBIE
                processes.append(process)
        previous, self._cpu_seconds = self._cpu_seconds, cpu_seconds
        usage.cpu_seconds = 0.0 if previous is None else max(cpu_seconds - previous, 0.0)
        if sys.platform == "win32":  # Every process has the status "running" there.
            usage.is_sleeping = not usage.cpu_seconds
        else:  # Twice, because threads are read one by one while they wake each other.
            usage.is_sleeping = not any(self._is_runnable(processes) for _ in range(2))
        return usage

    def measure_unshared_memory(self) -> int:
        """Return the group's memory with shared pages counted once. Slower than a sample."""
        total = 0
        for pid in list_process_group(self._pid):
            with contextlib.suppress(psutil.NoSuchProcess):
                process = psutil.Process(pid)
                try:
                    memory = process.memory_full_info()
                    total += getattr(memory, "pss", memory.uss)
                except psutil.AccessDenied:
                    total += process.memory_info().rss
        return total

    def _is_runnable(self, processes: list[psutil.Process]) -> bool:
        task_ids = [self._broker_pid]
        for process in processes:
            with contextlib.suppress(psutil.Error):
                is_linux = sys.platform == "linux"  # Elsewhere a process reports for its threads.
                task_ids += [t.id for t in process.threads()] if is_linux else [process.pid]
        for task_id in task_ids:
            with contextlib.suppress(psutil.Error):
                if psutil.Process(task_id).status() in (
                    psutil.STATUS_RUNNING,
                    psutil.STATUS_DISK_SLEEP,
                ):
                    return True
        return False
