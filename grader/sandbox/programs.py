"""Running a whole file, or a function that reads standard input, from a check."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import msgspec

from grader.analysis.programs import is_program_name
from grader.rpc.protocol import RaisedException
from grader.sandbox.errors import CheckAborted, InvalidReplyError, OutOfMemoryError
from grader.sandbox.module_proxy import ModuleProxy, get_binding, request_call
lazy from grader.sandbox.rpc_client import RpcClient

type _Spans = tuple[tuple[int, int], ...]
type _ProgramReply = tuple[bytes, bytes, int, tuple[tuple[str, bytes], ...], _Spans, bytes]


@dataclass(frozen=True)
class ProgramRun:
    """What one run of a program produced."""

    stdout: str
    stderr: str
    exit_code: int
    files: dict[str, str | bytes]  # Those that it wrote, by relative path. UTF-8 is decoded.
    stdout_without_prompts: str = field(repr=False)


@dataclass(frozen=True)
class CallRun:
    """What one call with standard input produced."""

    result: Any
    stdout: str
    stdout_without_prompts: str = field(repr=False)


def run_program(
    module: Any,
    stdin: str | bytes = "",
    args: Iterable[object] = (),
    files: Mapping[str, str | bytes] | None = None,
) -> ProgramRun:
    """Run the file of `module` as `python NAME.py` does, in a new process.

    Args:
        module: `student` or `reference`.
        stdin: The whole standard input.
        args: The command-line arguments. Each is converted with `str`.
        files: Files to create in the working directory for this run, by relative path.
    """
    __tracebackhide__ = True
    if isinstance(args, str | bytes):
        raise TypeError(f"`args` is a sequence of arguments, not {args!r}. Pass [{args!r}].")
    given = tuple(
        (_validate_path(path), _encode_text(content, f"files[{path!r}]"))
        for path, content in (files or {}).items()
    )
    request = _encode_text(stdin, "stdin"), tuple(map(str, args)), given
    client, reply = request_program(module, "run_program", request, _ProgramReply)
    stdout, stderr, exit_code, written, spans, error = reply
    abort_if_incomplete(client, error)
    contents = {path: _decode_file(content) for path, content in written}
    texts = _decode_output(stdout), _decode_output(stderr)
    return ProgramRun(*texts, exit_code, contents, _remove_prompts(stdout, spans))


def call_with_input(function: Any, stdin: str, /, *arguments: Any, **keywords: Any) -> CallRun:
    """Call `function` of `student` or `reference` with `stdin` as its standard input."""
    __tracebackhide__ = True
    if not isinstance(stdin, str):
        raise TypeError(f"`stdin` is the text that `input()` reads, not {stdin!r}.")
    reply = request_call("call_with_input", function, (stdin, *arguments), keywords)
    result, stdout, spans = convert_reply(reply, tuple[Any, bytes, _Spans])
    return CallRun(result, _decode_output(stdout), _remove_prompts(stdout, spans))


def request_program(
    module: Any, operation: str, arguments: tuple[Any, ...], reply_type: Any
) -> tuple[RpcClient, Any]:
    """Perform `operation` on the whole file of `module`. Return its client, and the reply."""
    __tracebackhide__ = True
    if type(module) is not ModuleProxy:
        raise TypeError(f"`module` must be `student` or `reference`, not {module!r}.")
    client = get_binding(module)[0]
    name = next(filter(is_program_name, client.interface.graded), None)
    if not name:
        raise TypeError(
            "Pass `student` to this function in the test file, or in a helper function that it "
            "names: that call marks the exercise as a program."
        )
    client.has_requests = True
    return client, convert_reply(client.request(operation, None, name, arguments), reply_type)


def convert_reply(reply: Any, reply_type: Any) -> Any:
    """Return `reply`, which student code may have forged, as `reply_type`."""
    try:
        return msgspec.convert(reply, reply_type, builtin_types=[bytes])
    except msgspec.ValidationError:
        raise InvalidReplyError from None


def decode_crash(error: Any) -> RaisedException | None:
    """Return the uncaught exception in the last item of a program's reply, if there is one."""
    try:
        raised = msgspec.msgpack.decode(error, type=RaisedException)
    except msgspec.DecodeError, TypeError, UnicodeDecodeError, RecursionError:
        return None
    return raised if raised.types else None


def abort_if_incomplete(client: RpcClient, error: bytes) -> None:
    """End the check of `client` if `error` shows an unwritten program, or the memory limit."""
    __tracebackhide__ = True
    raised = decode_crash(error) if error else None
    if raised and raised.kind == "todo":
        client.aborted = CheckAborted("todo", raised.function, raised.frames)
    elif raised and raised.kind == "memory":
        client.aborted = OutOfMemoryError("error", "", raised.frames)
    if client.aborted:
        raise client.aborted


def _validate_path(path: str) -> str:
    pure = PurePosixPath(os.fspath(path))
    if pure.is_absolute() or ".." in pure.parts or not pure.parts:
        raise ValueError(f"`files` has the path {path!r}. Give a relative path without '..'.")
    return str(pure)


def _encode_text(text: str | bytes, parameter: str) -> bytes:
    if not isinstance(text, str | bytes):
        raise TypeError(f"`{parameter}` must be str or bytes, not {text!r}.")
    return text.encode() if isinstance(text, str) else text


def _decode_output(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def _decode_file(content: bytes) -> str | bytes:
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content


def _remove_prompts(stdout: bytes, spans: _Spans) -> str:
    parts, offset = [], 0
    for start, end in spans:
        if offset <= start <= end:
            parts.append(stdout[offset:start])
            offset = end
    return _decode_output(b"".join([*parts, stdout[offset:]]))
