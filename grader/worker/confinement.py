"""Confining a forked worker: resource limits, Landlock, seccomp and leaving root.

The rules are prepared once in the fork server, so that applying them costs each worker little.
"""

import contextlib
import ctypes
import importlib
import mimetypes
import os
import resource
import signal
import site
import socket
import stat
import sys
import sysconfig
import zoneinfo
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from grader.rpc.protocol import WorkerConfig
from grader.worker.broker import Broker
from grader.worker.process_state import MAX_OPEN_FILES

_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_SET_SECUREBITS = 1, 4, 28
_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS, _PR_CAP_AMBIENT = 36, 38, 47
_PR_CAP_AMBIENT_RAISE = 2
_SECCOMP_SET_MODE_FILTER, _SECCOMP_NEW_LISTENER = 1, 8
_KEEP_CAPABILITIES_ON_SETUID = 1 << 2
_CAP_DAC_OVERRIDE, _CAP_DAC_READ_SEARCH = 1 << 1, 1 << 2
_CAPABILITY_VERSION = 0x20080522
_UNUSED_USERS = range(61184, 65520)  # Reserved for short-lived users, and mapped in containers.
_MAX_TASKS = 512
_EXTRA_ADDRESS_SPACE = 16 << 30  # For mappings that use no private memory, such as libraries.
_SYSTEM_PATHS = """
    /bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/local/lib
    /usr/share/fonts /usr/share/locale /usr/share/dict /etc/fonts /etc/ssl/certs
    /etc/ld.so.cache /etc/localtime /etc/timezone /etc/os-release /dev/urandom /dev/random /dev/zero
    /proc/cpuinfo /proc/meminfo /proc/stat /sys/devices/system/cpu
"""
_CGROUP_LIMITS = ("cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
_PACKAGE = Path(__file__).resolve().parent.parent


class _FilterProgram(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


class Confiner:
    """Applies each layer that this machine has. The judge decides whether those are enough."""

    def __init__(self, config: WorkerConfig) -> None:
        self._config = config
        self._ruleset: Any = None
        self._syscalls: Any = None
        self._filter = b""
        self._user: int | None = None
        self._broker_socket: socket.socket | None = None
        if sys.platform != "linux":
            return
        self._libc = ctypes.CDLL(None, use_errno=True)
        with contextlib.suppress(Exception):
            self._ruleset = _make_landlock_rules(config)
        with contextlib.suppress(Exception):
            self._syscalls = importlib.import_module("grader.worker.syscalls")
            self._filter = self._syscalls.compile_filter(has_broker=True)
            self._seccomp_number = self._syscalls.get_syscall_number("seccomp")
        if os.geteuid() == 0 and (self._ruleset or _is_world_searchable(Path(os.__file__))):
            with contextlib.suppress(OSError):
                user = _UNUSED_USERS[os.getpid() % len(_UNUSED_USERS)]
                for directory in (config.scratch_directory, config.shared_memory_directory):
                    os.chown(directory, user, user)
                os.chown(os.path.dirname(config.scratch_directory), user, user)
                self._user = user
        pages = Path("/proc/self/statm").read_text().split()
        self._address_space, self._data_size = (
            int(pages[index]) * resource.getpagesize() + (config.memory_mb << 20)
            for index in (0, 5)
        )

    def start_broker(self, control: socket.socket) -> None:
        """Fork. The parent closes `control` and becomes the broker; only the child returns."""
        if self._filter:
            self._broker_socket, listeners = socket.socketpair()
            if pid := os.fork():
                try:
                    control.close()
                    self._broker_socket.close()
                    self._drop_privileges()
                    Broker(self._config, self._syscalls.get_syscall_number).serve(listeners)
                finally:
                    listeners.close()
                    os.waitpid(pid, 0)
                    os._exit(0)
            listeners.close()
        if sys.platform == "linux":
            self._prctl(_PR_SET_CHILD_SUBREAPER, 1)

    def confine(self, kept_descriptor: int) -> list[str]:
        """Confine this process, and close all but `kept_descriptor`. Return the layers in force."""
        os.setpgid(0, 0)
        _set_limit(resource.RLIMIT_CORE, 0)
        if sys.platform != "linux":
            return []
        _set_limit(resource.RLIMIT_DATA, self._data_size)
        _set_limit(resource.RLIMIT_AS, self._address_space + _EXTRA_ADDRESS_SPACE)
        layers = ["another user"] if self._user else []
        self._prctl(_PR_SET_NO_NEW_PRIVS, 1)
        self._drop_privileges()
        self._prctl(_PR_SET_DUMPABLE, 1)  # The broker reads arguments from this process.
        self._prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        self._prctl(_PR_SET_CHILD_SUBREAPER, 1)
        if self._ruleset:
            ctypes.set_errno(0)  # The library treats any earlier errno as a failure.
            self._ruleset.apply()
            layers.append("landlock")
        if self._broker_socket:
            layers += self._install_filter(self._broker_socket)
        os.closerange(3, kept_descriptor)
        os.closerange(kept_descriptor + 1, 1024)
        _set_limit(resource.RLIMIT_NOFILE, MAX_OPEN_FILES)
        return layers

    def limit_file_size(self) -> None:
        """Limit each file that this process writes to the scratch quota."""
        _set_limit(resource.RLIMIT_FSIZE, self._config.scratch_mb << 20)

    def _install_filter(self, broker_socket: socket.socket) -> list[str]:
        def install(code: bytes, flags: int) -> int:
            program = ctypes.byref(_FilterProgram(len(code) // 8, code))
            return int(
                self._libc.syscall(self._seccomp_number, _SECCOMP_SET_MODE_FILTER, flags, program)
            )

        with broker_socket:
            if (listener := install(self._filter, _SECCOMP_NEW_LISTENER)) >= 0:
                socket.send_fds(broker_socket, [b"+"], [listener])
                return ["seccomp", "broker"]
        # The kernel has no user notification, or the container runtime already uses it.
        return [] if install(self._syscalls.compile_filter(has_broker=False), 0) else ["seccomp"]

    def _drop_privileges(self) -> None:
        if self._user:
            if self._ruleset:
                self._prctl(_PR_SET_SECUREBITS, _KEEP_CAPABILITIES_ON_SETUID)
            with contextlib.suppress(PermissionError):  # Some user namespaces forbid it.
                os.setgroups([])
            os.setresgid(self._user, self._user, self._user)
            os.setresuid(self._user, self._user, self._user)
            _set_limit(resource.RLIMIT_NPROC, _MAX_TASKS)
        header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0)
        held = (ctypes.c_uint32 * 6)()
        self._libc.capget(header, held)
        kept = 0
        if self._ruleset and self._user:
            # Python may be installed where only root can read. Landlock still limits each open.
            kept = held[1] & _CAP_DAC_READ_SEARCH or held[1] & _CAP_DAC_OVERRIDE
        if self._libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept, kept)):
            raise OSError(ctypes.get_errno(), "cannot drop capabilities")
        if kept:  # Keep it across `exec`, for a child process that runs Python.
            self._prctl(_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE, kept.bit_length() - 1)

    def _prctl(self, option: int, *values: int) -> None:
        self._libc.prctl(option, *map(ctypes.c_ulong, (*values, 0, 0, 0, 0)[:4]))


def _set_limit(kind: int, value: int) -> None:
    hard_limit = resource.getrlimit(kind)[1]
    value = value if hard_limit == resource.RLIM_INFINITY else min(value, hard_limit)
    resource.setrlimit(kind, (value, value))


def _is_world_searchable(path: Path) -> bool:
    return all(directory.stat().st_mode & stat.S_IXOTH for directory in path.resolve().parents)


def _make_landlock_rules(config: WorkerConfig) -> Any:
    landlock = importlib.import_module("landlock")
    access = landlock.FSAccess
    ctypes.set_errno(0)
    ruleset = landlock.Ruleset()
    readable = {
        *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")),
        *(entry for entry in sys.path if entry.endswith("-packages")),
        site.getusersitepackages(),
        sys.executable,
        os.path.join(sys.prefix, "pyvenv.cfg"),
        os.path.join(sys.base_prefix, "lib"),
        *_SYSTEM_PATHS.split(),
        *(f"/sys/fs/cgroup/{name}" for name in _CGROUP_LIMITS),
        *zoneinfo.TZPATH,
        *mimetypes.knownfiles,
        *config.support_paths.values(),
    }
    for path in {Path(name).resolve() for name in readable if os.path.exists(name)}:
        if path.is_dir():
            ruleset.allow(path, rules=access.READ_DIR)
        ruleset.allow(*_exclude_package(path), rules=access.READ_FILE | access.EXECUTE)
    ruleset.allow(os.devnull, rules=access.all_file() & ~access.EXECUTE)
    ruleset.allow(
        config.scratch_directory, rules=access.all() & ~(access.MAKE_CHAR | access.MAKE_BLOCK)
    )
    return ruleset


def _exclude_package(path: Path) -> Iterator[Path]:
    """Yield paths that cover `path` except for this package, which holds recorded answers."""
    if path not in _PACKAGE.parents:
        yield path
        return
    for child in path.iterdir():
        if child != _PACKAGE and not child.is_symlink():
            yield from _exclude_package(child)
