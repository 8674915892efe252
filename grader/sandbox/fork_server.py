"""Starting and killing workers. Quick to import, so that the fork server starts before pytest."""

import contextlib
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import msgspec

from grader.errors import GraderError
from grader.model.course import Course
from grader.rpc.protocol import INTEGER, WorkerConfig
from grader.util.files import read_text
from grader.worker.scratch import empty_scratch

CAN_FORK = hasattr(os, "fork")

_BOOTSTRAP_CODE = """\
import sys
root, libraries, mode, descriptor, config = sys.argv[1:]
del sys.argv[1:]
sys.path += [path for path in libraries.split("\\n") if path and path not in sys.path]
sys.path.append(root)
from grader.worker.main import main
sys.path.pop()
main(mode, int(descriptor), config)
"""
# What Python and its libraries need in order to start. No secret is among them.
_INHERITED = ("SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "OPENBLAS_CORETYPE")
_THREADED_LIBRARIES = ("OPENBLAS", "OMP", "MKL", "NUMEXPR")


class ForkServer:
    """A warm process that forks confined workers for `course`, one at a time.

    It imports the libraries of the reference solutions of `exercises`, so that no worker has to.
    """

    def __init__(self, course: Course, exercises: Sequence[str] = ()) -> None:
        self.course = course
        self._companion: ForkServer | None = None
        self.limits = limits = course.settings.limits
        self.required_layers: list[str] = []  # A worker that starts without one is an error.
        self._root = Path(tempfile.mkdtemp(prefix="grader-")).resolve()
        for name in ("scratch", "shm"):
            (self._root / name).mkdir()
        paths = course.support_paths
        self.config = WorkerConfig(
            scratch_directory=str(self._root / "scratch"),
            shared_memory_directory=str(self._root / "shm"),
            support_paths={p.relative_to(course.exercises_dir).as_posix(): str(p) for p in paths},
            preload=(*course.settings.preload, *_find_libraries(course, exercises)),
            memory_mb=limits.memory_mb,
            scratch_mb=limits.scratch_mb,
        )
        self._exit_status: int | None = 0
        self._process, self._socket = self._launch_process()
        entries = [entry for path in paths for entry in (path, *path.rglob("*")) if entry.exists()]
        # The most bytes and entries that support files take in the scratch directory.
        self.support_size = sum(entry.stat().st_size for entry in entries), len(entries)

    @property
    def pid(self) -> int:
        """The id of the process that was started, which is the broker where there is one."""
        return self._process.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def get_companion(self) -> ForkServer:
        """Return a second fork server, for a simultaneous worker. `close` ends both."""
        self._companion = self._companion or ForkServer(self.course)
        return self._companion

    def start_worker(self) -> tuple[socket.socket, int]:
        """Start a worker, and return its socket and process id."""
        if not CAN_FORK:
            return self._socket, self._process.pid
        self.wait_for_exit()
        judge_socket, child_socket = socket.socketpair()
        with child_socket:  # Open until it has arrived, which macOS needs.
            with contextlib.suppress(ConnectionError):
                socket.send_fds(self._socket, [b"+"], [child_socket.fileno()])
            return judge_socket, self._read_integer()

    def kill_worker(self) -> None:
        """Have the worker killed, without waiting for it to exit."""
        if not CAN_FORK:
            self._process.kill()
            self._exit_status = self._process.wait()
            self._process, self._socket = self._launch_process()
            return
        self._exit_status = None
        with contextlib.suppress(ConnectionError):
            self._socket.sendall(b"-")

    def wait_for_exit(self) -> int:
        """Wait until the last worker has exited, and return its exit status."""
        if self._exit_status is None:
            self._exit_status = self._read_integer()
        return self._exit_status

    def close(self) -> None:
        """End the fork server, and delete its scratch directory."""
        if self._companion:
            self._companion.close()
        self._socket.close()
        if not CAN_FORK:
            self._process.kill()
        self._process.wait()
        shutil.rmtree(self._root, ignore_errors=True)

    def _read_integer(self) -> int:
        try:
            return int(INTEGER.unpack(self._socket.recv(INTEGER.size, socket.MSG_WAITALL))[0])
        except (struct.error, ConnectionError) as error:
            raise GraderError("The fork server has exited. Run the command again.") from error

    def _launch_process(self) -> tuple[subprocess.Popen[bytes], socket.socket]:
        if not CAN_FORK:
            empty_scratch(self.config)
        judge_socket, child_socket = socket.socketpair()
        root = str(Path(__file__).parent.parent.parent)
        libraries = "\n".join(entry for entry in sys.path if entry.endswith("-packages"))
        arguments = ["fork" if CAN_FORK else "spawn", str(child_socket.fileno())]
        config = msgspec.json.encode(self.config).decode()
        is_windows = sys.platform == "win32"
        python, environment = sys.executable, self._make_environment()
        if is_windows and sys.prefix != sys.base_prefix:
            # There, a virtual environment's python.exe only launches the process to be watched.
            python, environment["__PYVENV_LAUNCHER__"] = vars(sys)["_base_executable"], python
        with child_socket:
            process = subprocess.Popen(
                [python, "-P", "-c", _BOOTSTRAP_CODE, root, libraries, *arguments, config],
                stdin=subprocess.PIPE if is_windows else subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=environment,
                cwd=self.config.scratch_directory,
                pass_fds=() if is_windows else [child_socket.fileno()],
                start_new_session=True,
            )
            if sys.platform == "win32":
                assert process.stdin
                with process.stdin:
                    process.stdin.write(child_socket.share(process.pid))
        return process, judge_socket

    def _make_environment(self) -> dict[str, str]:
        directories = ("HOME", "USERPROFILE", "TMPDIR", "TEMP", "MPLCONFIGDIR")
        return {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            **{f"{library}_NUM_THREADS": "1" for library in _THREADED_LIBRARIES},
            **dict.fromkeys(directories, self.config.scratch_directory),
            "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.defpath]),
            "VECLIB_MAXIMUM_THREADS": "1",
            "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
            "JOBLIB_MULTIPROCESSING": "0",
            "MALLOC_ARENA_MAX": "2",
            "MPLBACKEND": "Agg",
            "PYTHONBREAKPOINT": "0",
            "PYTHON_CPU_COUNT": "2",  # The default size of a pool is the same on every machine.
            "PYTHONHASHSEED": "0",
            "PYTHONUTF8": "1",
        }


def _find_libraries(course: Course, exercises: Sequence[str]) -> Iterator[str]:
    """Yield the modules that the solutions of `exercises` import from installed packages."""
    directories = (course.solutions_dir, course.exercises_dir)
    own_names = {path.stem for directory in directories for path in directory.glob("*")}
    paths = [*course.list_solution_files(name) for name in exercises]
    for path in filter(Path.exists, paths):
        line_start = r'(?:"|\\n)' if path.suffix == ".ipynb" else "^"
        for name in re.findall(rf"(?m){line_start}(?:from|import) +(\w[\w.]*)", read_text(path)):
            if name.partition(".")[0] not in {
                *own_names,
                *sys.stdlib_module_names,
                "grader",
                "otter",
            }:
                yield name
