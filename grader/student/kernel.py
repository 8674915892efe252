"""`check` and `debug`, a notebook's client of `kernel_server`.

This module runs in kernels as old as Python 3.10, and imports only the standard library.
In a kernel that is too old for the package, `kernel_setup` registers it as the module `grader`.
"""

import atexit
import contextlib
import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

server_python = sys.executable

_NOTEBOOK_PATH_VARIABLES = ("__vsc_ipynb_file__", "__session__")  # Set by VS Code and by Jupyter.
_SEARCH_WAIT_SECONDS = 0.5
_CASE_FILENAME = "<failing case>"
_DEBUGGER_HELP = "n: next line   s: step into   p NAME: print   l: list   c: continue   q: quit"


class CheckError(Exception):
    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of the frames."""
        return [f"Error: {self}"]


class _ServerProcess:
    """The `kernel_server` process. It exits at the end of its input, and so with the kernel."""

    def __init__(self) -> None:
        # PYTHONPATH is for the kernel's own interpreter, so -I hides it from another.
        isolation = "-P" if server_python == sys.executable else "-I"
        self.process = subprocess.Popen(
            [server_python, isolation, "-m", "grader.student.kernel_server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # A separate process group does not receive the kernel's interrupts.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        atexit.register(self.close)

    def send_request(self, request: dict[str, Any]) -> Any:
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(OSError):
            self.process.stdin.write(f"{json.dumps(request)}\n".encode())
            self.process.stdin.flush()
        if not (reply := self.process.stdout.readline()):
            raise CheckError("The process that runs the checks has exited. Call check() again.")
        return json.loads(reply)

    def close(self) -> None:
        for pipe in filter(None, (self.process.stdin, self.process.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()


_server: _ServerProcess | None = None


def check(*targets: object) -> None:
    """Grade `targets` as this kernel currently defines them, and display the result.

    A target is a function or class, its name, or the name of an exercise. With none, everything
    that the kernel has defined is checked.
    """
    shell = _get_shell("check", "run")
    reply = _ask_server(shell, targets, "grade")
    if not reply.pop("has_failure", ""):
        shell.display_pub.publish(reply)
        return
    # A slow search must not delay the score, so that is then shown first and updated later.
    transient, is_shown = {"display_id": os.urandom(8).hex()}, threading.Event()

    def show_score() -> None:
        shell.display_pub.publish(reply, transient=transient)
        is_shown.set()

    timer = threading.Timer(_SEARCH_WAIT_SECONDS, show_score)
    timer.start()
    try:
        located = _ask_server(shell, targets, "locate")
    finally:
        timer.cancel()
        timer.join()
    shell.display_pub.publish(located, transient=transient, update=is_shown.is_set())


def debug(target: object = None) -> None:
    """Rerun the first failing public case of `target` (default: any) in the debugger.

    The case runs in this kernel, without a time limit.
    """
    shell = _get_shell("debug", "debug")
    reply = _ask_server(shell, () if target is None else (target,), "debug")
    print(reply["message"])
    if "call" in reply:
        namespace = shell.user_ns
        run_in_debugger(
            reply["setup"], reply["call"], namespace, lambda f: f.f_globals is namespace
        )


def run_in_debugger(
    setup: str,
    call: str,
    namespace: dict[str, Any],
    is_own: Callable[[FrameType], bool],
    *,
    bind_streams: bool = False,
) -> None:
    """Execute `setup`, then `call` under pdb, in a copy of `namespace`.

    It stops in the first function for whose frame `is_own` is true, unless that has a
    `breakpoint()` of its own, and again where an exception is raised. With `bind_streams`, pdb
    keeps the current standard streams even if the code replaces them or `input`.
    """
    import bdb  # These would slow down the start of every command.
    import linecache
    import pdb
    import traceback

    def stop_on_call(frame: FrameType, event: str, _: object) -> None:
        is_import = frame.f_code.co_name == "<module>" and "run_path(" not in call
        if event == "call" and not is_import and is_own(frame):
            sys.setprofile(None)
            if not {"breakpoint", "set_trace"} & set(frame.f_code.co_names):
                debugger.set_trace(frame)

    debugger = pdb.Pdb(stdin=sys.stdin, stdout=sys.stdout) if bind_streams else pdb.Pdb()
    debugger.use_rawinput = debugger.use_rawinput and not bind_streams
    scope, hook = dict(namespace), sys.breakpointhook
    linecache.cache[_CASE_FILENAME] = (
        len(call),
        None,
        f"{call}\n".splitlines(True),
        _CASE_FILENAME,
    )
    print(_DEBUGGER_HELP)
    try:
        sys.breakpointhook = lambda *_, **__: None
        exec(setup, scope)
        sys.breakpointhook = lambda *_, **__: debugger.set_trace(sys._getframe(1))
        code = compile(call, _CASE_FILENAME, "exec")
        try:
            sys.setprofile(stop_on_call)
            exec(code, scope)
        finally:
            sys.setprofile(None)
            debugger.set_continue()
    except bdb.BdbQuit:
        pass
    except (Exception, KeyboardInterrupt) as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        traceback.print_exception(type(error), error, frames, file=sys.stdout)
        print("The debugger is now at the line that raised this exception.")
        debugger.clear_all_breaks()
        debugger.reset()
        debugger.interaction(None, frames)
    finally:
        sys.breakpointhook = hook


def _get_shell(function: str, command: str) -> Any:
    ipython: Any = sys.modules.get("IPython")
    if not (shell := ipython and ipython.get_ipython()):
        raise CheckError(f"{function}() is for notebooks. In a terminal, use `grader {command}`.")
    return shell


def _ask_server(shell: Any, targets: tuple[object, ...], action: str) -> Any:
    namespace = shell.user_ns
    reply = _send_request(
        {
            "folder": os.getcwd(),
            "notebook": next(
                (str(namespace[key]) for key in _NOTEBOOK_PATH_VARIABLES if key in namespace), ""
            ),
            "history": [
                text.encode(errors="replace").decode()
                for text in shell.history_manager.input_hist_raw
            ],
            "targets": [_resolve_target(target, namespace) for target in targets],
            "action": action,
        }
    )
    if "error" in reply:
        raise CheckError(reply["error"])
    return reply


def _resolve_target(target: object, namespace: dict[str, Any]) -> str | list[str]:
    """Return `target` if it is a string, else every name that `namespace` binds to it."""
    return target if isinstance(target, str) else [n for n, v in namespace.items() if v is target]


def _send_request(request: dict[str, Any]) -> Any:
    global _server
    if _server is None or _server.process.poll() is not None:
        _server = _ServerProcess()
    try:
        return _server.send_request(request)
    except BaseException:  # After an interrupt, its late reply would be read as the next reply.
        _server.close()
        _server = None
        raise
