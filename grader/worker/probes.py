"""The submission of the sandbox's self-test. All but the last function must be denied."""

import os
import socket


def read_path(path: str) -> None:
    if os.path.isdir(path):
        os.listdir(path)
    else:
        open(path, "rb").close()


def write_file(path: str) -> None:
    open(path, "ab").close()


def change_mode(path: str) -> None:
    os.chmod(path, 0o600)


def open_socket(family: int, kind: int) -> None:
    socket.socket(family, kind).close()


def connect_socket(path: str) -> None:
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(path)


def send_signal(pid: int) -> None:
    os.kill(pid, 0)


def require_root() -> None:
    if os.geteuid() != 0:
        raise PermissionError


def do_permitted_work() -> None:
    import colorsys  # noqa: F401 (it is not loaded yet, so it is read from disk)

    write_file("scratch.txt")
