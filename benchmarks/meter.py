"""`meter.py REPORT COMMAND...`: run a command and write the cost of its process tree.

A separate process, so that it can adopt orphans and has no other children. Linux only.
"""

import contextlib
import ctypes
import json
import os
import resource
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil

PR_SET_CHILD_SUBREAPER = 36
SAMPLE_SECONDS = 0.1


def measure_tree_memory() -> int:
    """Return the bytes that all descendants use, counting shared pages once."""
    total_bytes = 0
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            total_bytes += process.memory_full_info().pss
    return total_bytes


def read_machine_cpu() -> float:
    """Return the CPU seconds that all other processes have used since boot."""
    times = psutil.cpu_times()
    return times.user + times.nice + times.system - time.process_time()


def main(report: str, *command: str) -> int:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    samples = [0]
    finished = threading.Event()

    def sample_memory() -> None:
        while not finished.wait(SAMPLE_SECONDS):
            samples.append(measure_tree_memory())

    threading.Thread(target=sample_memory, daemon=True).start()
    initial_cpu, start = read_machine_cpu(), time.perf_counter()
    status = subprocess.call(command)
    wall = time.perf_counter() - start
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()  # An orphan's CPU counts once it has been waited for.
    finished.set()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = {
        "cpu": usage.ru_utime + usage.ru_stime,
        "wall": wall,
        # Sampling can miss a short peak, which the largest process's maximum RSS records.
        "peak_mb": max(*samples, usage.ru_maxrss * 1024) / 2**20,
        "machine_cpu": read_machine_cpu() - initial_cpu,
    }
    Path(report).write_text(json.dumps(cost))
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
