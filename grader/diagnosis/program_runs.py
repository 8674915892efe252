"""Describing a run of a program, or a call with standard input, to the student."""

import shlex
from pathlib import Path
from typing import Any, NamedTuple

from grader.analysis.programs import get_program_name
from grader.model.result import Failure
from grader.rpc.codec import PLAIN_CODEC, from_bytes
from grader.rpc.protocol import PROGRAM_OPERATIONS
from grader.sandbox.rpc_client import Call
from grader.util.formatting import format_brief
from grader.util.text import truncate
lazy from grader.util.templates import render_template

_MAX_LINES = 12
_MAX_LINE_LENGTH = 200
_MAX_FILES = 3


class RunInput(NamedTuple):
    """What a program or a function was given."""

    stdin: bytes
    args: tuple[str, ...] = ()
    files: tuple[tuple[str, bytes], ...] = ()
    is_program: bool = True


def read_run_input(call: Call) -> RunInput | None:
    """Return the input of `call`, or None unless it ran a program or had standard input."""
    operation, _, trees, *_ = from_bytes(call.request)
    if operation == "call_with_input":
        return RunInput(PLAIN_CODEC.unpack(trees[0]).encode(), is_program=False)
    if operation == "run_program":
        return RunInput(*map(PLAIN_CODEC.unpack, trees))
    return RunInput(b"") if operation in PROGRAM_OPERATIONS else None


def describe_run(failure: Failure, call: Call, exercise: str) -> None:
    """Add the command, the input and the output of `call` on `exercise` to `failure`."""
    if from_bytes(call.request)[0] == "draw_call" and not failure.expected:
        failure.actual = ""
    if not (given := read_run_input(call)):
        return
    parts = [_abbreviate_text(given.stdin)]
    parts += [f"{path} holds:\n{_abbreviate_text(data)}" for path, data in given.files[:_MAX_FILES]]
    failure.input = "\n".join(filter(None, parts))
    operation, reply = from_bytes(call.request)[0], call.value
    reply = reply if type(reply) is tuple and len(reply) > 2 else (None, None, None)
    if given.is_program:
        command = "pytest" if operation == "run_tests" else "python"
        failure.call = truncate(shlex.join([command, get_program_name(exercise), *given.args]), 600)
    if not failure.expected:  # The reply's own form means nothing to the student.
        has_result = failure.actual and not given.is_program
        failure.actual = format_brief(reply[0]) if has_result else ""
    if operation in ("run_program", "call_with_input"):
        failure.output = _abbreviate_text(reply[0 if given.is_program else 1])


def _abbreviate_text(data: Any) -> str:
    text = data.decode(errors="backslashreplace") if type(data) is bytes else ""
    lines = text.removesuffix("\n").split("\n")
    shown = [truncate(line, _MAX_LINE_LENGTH) for line in lines[:_MAX_LINES]]
    excess = len(lines) - len(shown)
    return "\n".join([*shown, *[f"... ({excess} more lines)"] * (excess > 0)])


def format_input_setup(stdin: bytes) -> str:
    """Return code that makes the student's code read `stdin`. A debugger keeps the terminal."""
    return render_template(__file__, "input_setup.py", stdin=repr(stdin))


def format_program_setup(given: RunInput, path: Path) -> str:
    """Return code that prepares `given` for the program at `path`, in a temporary directory."""
    values = {"argv": repr([str(path), *given.args]), "files": repr(dict(given.files))}
    return render_template(__file__, "program_setup.py", **values) + format_input_setup(given.stdin)
