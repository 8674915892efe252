"""The entry point of the fork server: the warm process that never holds a course or a student."""

import contextlib
import gc
import importlib
import os
import signal
import socket
import sys
import traceback
from collections.abc import Callable

import msgspec

from grader.rpc.protocol import INTEGER, WorkerConfig
from grader.worker.channel import Channel
from grader.worker.process_state import prepare_process
from grader.worker.scratch import empty_scratch
from grader.worker.server import Server

if sys.platform != "win32":
    from grader.worker.confinement import Confiner

_COMMON_IMPORTS = ("numpy.typing", "collections.abc", "dataclasses", "itertools", "copy")


def main(mode: str, descriptor: int, config_json: str) -> None:
    """Serve the socket `descriptor`: as a fork server, or as one worker if `mode` is "spawn"."""
    gc.disable()
    config = msgspec.json.decode(config_json, type=WorkerConfig)
    for name in _COMMON_IMPORTS + config.preload:
        with contextlib.suppress(ImportError):  # Code that needs it will report the error.
            importlib.import_module(name)
    prepare_process()
    if sys.platform == "win32":
        connection = socket.fromshare(sys.stdin.buffer.read())
    else:
        connection = socket.socket(fileno=descriptor)
    connection.setblocking(True)
    if mode == "spawn":
        _run_worker(connection, config, [], lambda: None)
    else:
        _fork_workers(connection, config)


def _fork_workers(control: socket.socket, config: WorkerConfig) -> None:
    """For each socket that arrives on `control`, run a worker until the judge ends it."""
    confiner = Confiner(config)
    confiner.start_broker(control)
    gc.freeze()  # A collection in a child would copy every page.
    try:
        empty_scratch(config)
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            if (pid := os.fork()) == 0:
                try:
                    control.close()
                    connection = socket.socket(fileno=descriptors[0])
                    connection.setblocking(True)
                    layers = confiner.confine(connection.fileno())
                    _run_worker(connection, config, layers, confiner.limit_file_size)
                except Exception:
                    traceback.print_exc()
                finally:
                    os._exit(1)
            try:
                os.close(descriptors[0])
                control.sendall(INTEGER.pack(pid))
                control.recv(1)
            finally:
                exit_code = _kill_process_group(pid)
                empty_scratch(config)
            control.sendall(INTEGER.pack(exit_code))
    except ConnectionError:
        pass  # The judge has exited.
    finally:
        for directory in (config.scratch_directory, config.shared_memory_directory):
            os.rmdir(directory)
        os.rmdir(os.path.dirname(config.scratch_directory))
    os._exit(0)


def _kill_process_group(pid: int) -> int:
    """Kill the worker `pid` and its descendants, wait for all, and return its exit code."""
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)
    status = os.waitpid(pid, 0)[1]
    with contextlib.suppress(ChildProcessError):
        while True:
            os.waitpid(-pid, 0)
    return os.waitstatus_to_exitcode(status)


def _run_worker(
    connection: socket.socket,
    config: WorkerConfig,
    layers: list[str],
    limit_file_size: Callable[[], None],
) -> None:
    gc.enable()
    null_device = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(null_device, descriptor)
    os.close(null_device)
    channel = Channel(connection)
    channel.send(layers)
    server = Server(channel, config, channel.receive())
    limit_file_size()  # After the submission's own files are written.
    server.serve()
