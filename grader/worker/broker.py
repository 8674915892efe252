"""Deciding the system calls of a worker that Landlock cannot express (seccomp user notification).

The broker is the parent of the fork server, so no worker inherits the paths that it has read. It
runs as the workers' user. It acts only on its own copy of an argument in the worker's memory, and
lets a call continue only where Landlock or the values in registers make that safe.
"""

import contextlib
import ctypes
import errno
import fcntl
import os
import re
import select
import socket
import struct
from collections.abc import Callable, Iterator
from pathlib import Path

from grader.rpc.protocol import WorkerConfig
from grader.util.processes import list_process_group

MAX_PROCESSES = 32

_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103  # ioctl requests.
_NOTIFICATION = struct.Struct("=QIIiIQ6Q")
_RESPONSE = struct.Struct("=QqiI")
_DESCRIPTOR = struct.Struct("=QIIII")
_CONTINUE = None
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_SHARED_MEMORY = re.compile(rb"/dev/shm/([^/]+)")
_PROCESS_FILE = re.compile(rb"/proc/(self|\d+)/(maps|smaps|smaps_rollup|stat|statm|status|limits)")
_MAX_PATH = 4096

type _Handler = Callable[..., int | None]


class Broker:
    """Serves one worker at a time. `get_syscall_number` resolves the name of a system call."""

    def __init__(self, config: WorkerConfig, get_syscall_number: Callable[[str], int]) -> None:
        self._config = config
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._listener = self._id = self._pid = self._process_count = 0
        handlers: dict[str, _Handler] = {
            "open": lambda *arguments: self._open(_AT_FDCWD, *arguments),
            "openat": self._open,
            "link": lambda source, target, *_: self._link(source, target),
            "linkat": lambda _, source, __, target, *___: self._link(source, target),
            "unlink": lambda path, *_: self._unlink(path),
            "unlinkat": lambda _, path, *__: self._unlink(path),
            "chmod": lambda path, mode, *_: self._change_mode(_AT_FDCWD, path, mode, 0),
            "fchmod": lambda descriptor, mode, *_: self._change_mode(descriptor, 0, mode, 0),
            "fchmodat": lambda base, path, mode, *_: self._change_mode(base, path, mode, 0),
            "fchmodat2": self._change_mode,
            "utimensat": self._change_times,
            "truncate": self._truncate,
            "connect": self._connect,
            **dict.fromkeys(["kill", "tkill", "tgkill"], self._check_signal),
            **dict.fromkeys(["clone", "fork", "vfork"], self._check_process_count),
        }
        self._handlers = {get_syscall_number(name): handler for name, handler in handlers.items()}

    def serve(self, listeners: socket.socket) -> None:
        """Serve each listener that a worker sends on `listeners`, until that socket is closed."""
        while descriptors := socket.recv_fds(listeners, 1, 1)[1]:
            self._listener, self._process_count = descriptors[0], 1
            poller = select.poll()
            poller.register(self._listener, select.POLLIN)
            poller.register(listeners, select.POLLIN)
            while poller.poll() == [(self._listener, select.POLLIN)]:
                with contextlib.suppress(OSError):  # The caller was interrupted or killed.
                    self._handle_notification()
            os.close(self._listener)

    def _handle_notification(self) -> None:
        data = fcntl.ioctl(self._listener, _RECEIVE, bytes(_NOTIFICATION.size))
        self._id, self._pid, _, number, _, _, *arguments = _NOTIFICATION.unpack(data)
        try:
            value = self._handlers[number](*arguments)
            response = (0, 0, 1) if value is _CONTINUE else (value, 0, 0)
        except (OSError, ValueError, OverflowError) as error:
            response = (0, -(getattr(error, "errno", None) or errno.EINVAL), 0)
        fcntl.ioctl(self._listener, _SEND, _RESPONSE.pack(self._id, *response))

    def _open(self, _base: int, address: int, flags: int, *_: int) -> int | None:
        path, flags = self._try_read_path(address), _to_int(flags)
        if target := self._map_shared_memory(path):
            descriptor = os.open(target, flags | os.O_NOFOLLOW, 0o600)
        elif (match := _PROCESS_FILE.fullmatch(path)) and not flags & os.O_ACCMODE:
            pid = self._pid if match[1] == b"self" else int(match[1])
            self._require_own_process(pid)
            descriptor = os.open(f"/proc/{pid}/{match[2].decode()}", os.O_RDONLY)
        else:
            return _CONTINUE
        try:
            return self._add_descriptor(descriptor, flags & os.O_CLOEXEC)
        finally:
            os.close(descriptor)

    def _link(self, *addresses: int) -> int | None:
        source, target = (self._map_shared_memory(self._try_read_path(a)) for a in addresses)
        if not (source and target):
            return _CONTINUE
        os.link(source, target)
        return 0

    def _unlink(self, address: int) -> int | None:
        if not (path := self._map_shared_memory(self._try_read_path(address))):
            return _CONTINUE
        os.unlink(path)
        return 0

    def _change_mode(self, base: int, address: int, mode: int, flags: int, *_: int) -> int:
        with self._resolve(base, self._read_path(address), flags) as path:
            os.chmod(path, mode & 0o777)
        return 0

    def _change_times(
        self, base: int, address: int, times_address: int, flags: int, *_: int
    ) -> int:
        times = self._read(times_address, 32).ljust(32, b"\0") if times_address else None
        with self._resolve(base, self._read_path(address), flags) as path:
            if self._libc.utimensat(_AT_FDCWD, path.encode(), times, 0):
                raise OSError(ctypes.get_errno(), "utimensat")
        return 0

    def _truncate(self, address: int, length: int, *_: int) -> int:
        if length > self._config.scratch_mb << 20:
            raise OSError(errno.EFBIG, "truncate")
        with self._resolve(_AT_FDCWD, self._read_path(address), 0) as path:
            os.truncate(path, length)
        return 0

    def _connect(self, descriptor: int, address: int, length: int, *_: int) -> int:
        """Replace the socket `descriptor` with one connected to a path in the scratch directory."""
        name = self._read(address, min(length, _MAX_PATH))[2:].partition(b"\0")[0]
        status = Path(f"/proc/{self._pid}/fdinfo/{_to_int(descriptor)}").read_text()
        flags = int(status.partition("flags:")[2].split()[0], 8)
        with self._resolve(_AT_FDCWD, name, 0) as path, socket.socket(socket.AF_UNIX) as client:
            client.setblocking(False)
            client.connect(path)
            client.setblocking(not flags & os.O_NONBLOCK)
            self._add_descriptor(client.fileno(), flags & os.O_CLOEXEC, _to_int(descriptor))
        return 0

    def _check_signal(self, pid: int, *_: int) -> None:
        if _to_int(pid) not in (0, -os.getpgid(self._pid)):
            self._require_own_process(_to_int(pid))

    def _check_process_count(self, *_: int) -> None:
        if self._process_count >= MAX_PROCESSES:  # Some of them may have exited since.
            self._process_count = len(list_process_group(os.getpgid(self._pid)))
        if self._process_count >= MAX_PROCESSES:
            raise PermissionError(errno.EPERM, "clone")
        self._process_count += 1

    def _require_own_process(self, pid: int) -> None:
        if pid <= 0 or os.getpgid(pid) != os.getpgid(self._pid):
            raise PermissionError(errno.EPERM, "another process")

    @contextlib.contextmanager
    def _resolve(self, base: int, path: bytes, flags: int) -> Iterator[str]:
        """Yield a stable name for the worker's `path`, which must be below a scratch directory."""
        start = "cwd" if _to_int(base) == _AT_FDCWD else f"fd/{_to_int(base)}"
        start = f"/proc/{self._pid}/{start}"
        no_follow = os.O_NOFOLLOW if path and flags & _AT_SYMLINK_NOFOLLOW else 0
        target = os.path.join(start, os.fsdecode(path)) if path else start
        descriptor = os.open(target, os.O_PATH | no_follow)
        try:
            name = f"/proc/self/fd/{descriptor}"
            roots = (self._config.scratch_directory, self._config.shared_memory_directory)
            if not os.readlink(name).startswith(tuple(f"{root}/" for root in roots)):
                raise PermissionError(errno.EPERM, "outside the scratch directory")
            yield name
        finally:
            os.close(descriptor)

    def _map_shared_memory(self, path: bytes) -> str | None:
        match = _SHARED_MEMORY.fullmatch(path)
        if match and match[1] not in (b".", b".."):
            return os.path.join(self._config.shared_memory_directory, os.fsdecode(match[1]))
        return None

    def _add_descriptor(self, descriptor: int, flags: int, replaced: int | None = None) -> int:
        request = _DESCRIPTOR.pack(self._id, replaced is not None, descriptor, replaced or 0, flags)
        return int(fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, bytearray(request)))

    def _try_read_path(self, address: int) -> bytes:
        try:
            return self._read_path(address)
        except OSError, OverflowError:
            return b""

    def _read_path(self, address: int) -> bytes:
        return self._read(address, _MAX_PATH).partition(b"\0")[0] if address else b""

    def _read(self, address: int, size: int) -> bytes:
        memory = os.open(f"/proc/{self._pid}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, address)
        finally:
            os.close(memory)


def _to_int(argument: int) -> int:
    """Return the C `int` in the register `argument`."""
    return ctypes.c_int(argument).value
