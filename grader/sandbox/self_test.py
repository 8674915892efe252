"""Testing the confinement before any student code runs in it."""

import contextlib
import os
import socket
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from grader.analysis.interface import Interface
from grader.errors import GraderError
from grader.model.course import Course
from grader.model.submission import Program, SourceCell, Submission
from grader.rpc.protocol import AnalyzeRequest
from grader.sandbox.client import WorkerClient
from grader.sandbox.fork_server import ForkServer
from grader.sandbox.rpc_client import RpcClient
from grader.sandbox.transport import WorkerTransport
from grader.worker import probes

_REMEDIES = """\
Remedies:
  - Grade on Linux 5.13 or later, with Landlock enabled and libseccomp installed.
  - As root on Linux without Landlock: deny other users access to the course, the submissions and
    the output directory (chmod 700), and use a Python that other users can read.
  - Keep those directories outside Python's library directories.
  - If this machine is discarded afterwards and holds no secret, pass --disposable-machine."""
_HOST_REMEDY = "Run the bundle on Linux: with Landlock, or as root with a Python that all can read."

type _Probe = tuple[Any, ...]  # A description, a function of `probes`, and its arguments.


def verify_confinement(
    fork_server: ForkServer, course: Course, protected: list[Path], *, required: bool
) -> None:
    """Test the workers of `fork_server`. If `required`, raise GraderError on any violation.

    A worker must not be able to read the answers of `course` or the paths in `protected`.
    """
    secrets = [course.solutions_dir, course.checks_dir, course.cases_dir, *protected]
    with contextlib.ExitStack() as stack:
        forbidden = stack.enter_context(_make_probes(secrets)) if required else []
        _run_probes(fork_server, forbidden, _REMEDIES)


def verify_host_confinement(fork_server: ForkServer, secrets: list[Path]) -> list[str]:
    """Test only that `secrets` are unreadable, for a disposable container. Return the layers."""
    return _run_probes(fork_server, _make_read_probes(secrets), _HOST_REMEDY)


def _run_probes(fork_server: ForkServer, forbidden: list[_Probe], remedy: str) -> list[str]:
    source = Program([SourceCell("probes.py", Path(probes.__file__).read_text("utf-8"))])
    request = AnalyzeRequest(Submission({"probes.py": source}, {"probes": "probes.py"}), {})
    violations = []
    with contextlib.closing(WorkerClient(fork_server, request)) as worker:
        worker.start_check("probes", pure=False, seconds=30, max_bytes=2**20)
        module = RpcClient(Interface([], [], []), WorkerTransport(worker)).module
        try:
            module.do_permitted_work()
        except OSError as error:
            raise GraderError(f"Confined code cannot run on this machine: {error}") from error
        for description, name, *arguments in forbidden:
            with contextlib.suppress(OSError):
                getattr(module, name)(*arguments)
                violations.append(description)
    if violations:
        missing = {"landlock", "seccomp"} - set(worker.layers)
        cause = f"{' and '.join(sorted(missing))} could not be set up, and " if missing else ""
        raise GraderError(
            f"Student code cannot be confined here: {cause}in a self-test it was able to "
            f"{', '.join(violations[:4])}.\n{remedy}"
        )
    fork_server.required_layers = worker.layers
    return worker.layers


@contextlib.contextmanager
def _make_probes(secrets: list[Path]) -> Iterator[list[_Probe]]:
    if sys.platform != "linux":
        raise GraderError(f"Student code cannot be confined on {sys.platform}.\n{_REMEDIES}")
    with (
        tempfile.TemporaryDirectory(prefix="grader-") as directory,
        socket.socket(socket.AF_UNIX) as server,
    ):
        file, address = os.path.join(directory, "file"), os.path.join(directory, "socket")
        Path(file).touch()
        with contextlib.suppress(OSError):  # The path may be too long for a socket.
            server.bind(address)
            server.listen()
        yield [
            *_make_read_probes(secrets),
            ("read the grader's environment", "read_path", f"/proc/{os.getpid()}/environ"),
            ("write outside its directory", "write_file", file),
            ("change a file's permissions", "change_mode", file),
            ("open a TCP socket", "open_socket", socket.AF_INET, socket.SOCK_STREAM),
            ("open a UDP socket", "open_socket", socket.AF_INET, socket.SOCK_DGRAM),
            ("connect to a Unix socket", "connect_socket", address),
            ("signal the grader", "send_signal", os.getpid()),
            ("act as root", "require_root"),
        ]


def _make_read_probes(secrets: list[Path]) -> list[_Probe]:
    """Probe each path and one file below it: an unlistable directory may still be searchable."""
    samples = []
    for path in map(Path.resolve, filter(Path.exists, secrets)):
        files = (directory / name for directory, _, names in path.walk() for name in names)
        samples += [path, *filter(None, [next(filter(Path.is_file, files), None)])]
    return [(f"read {path}", "read_path", str(path)) for path in samples]
