"""Rendering the student's figures for feedback. Only public cases are used."""

import base64
import contextlib
from collections.abc import Sequence

from grader.rpc import protocol
from grader.rpc.codec import PLAIN_CODEC, MalformedDataError, from_bytes, to_bytes
from grader.sandbox.client import WorkerClient
from grader.sandbox.errors import CheckAborted
from grader.testing.recordings import Recording

_DRAWING_PREFIXES = tuple(to_bytes([name, 0, 0, 0])[:-3] for name in ("draw_call", "draw_program"))
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_MAX_FIGURES = 4
_MAX_REPLY_BYTES = 2**21
_RENDER_SECONDS = 5  # In addition to the time limit of the check.


def find_recorded_requests(recording: Recording) -> list[bytes]:
    """Return the requests of the last case of `recording`, as far as they are stored."""
    case = recording.cases[-1] if recording.cases else None
    exchanges = ([case.call] if case.call else case.reference) if case else []
    return [request for request, _ in exchanges or recording.setup]


def draws_figures(requests: Sequence[bytes]) -> bool:
    """Return whether one of `requests` captures figures."""
    return any(request.startswith(_DRAWING_PREFIXES) for request in requests)


def render_figures(
    worker: WorkerClient, exercise: str, requests: Sequence[bytes], seconds: float
) -> list[str]:
    """Repeat `requests` on `exercise` in `worker`, with the time limit `seconds`.

    Returns the figures of the last request that draws as base64 PNG files, or none after an error.
    """
    last = max(i for i, request in enumerate(requests) if request.startswith(_DRAWING_PREFIXES))
    operation, target, (_, *arguments), *rest = from_bytes(requests[last])
    worker.forget_secrets()
    with contextlib.suppress(CheckAborted, MalformedDataError, ValueError, TypeError, LookupError):
        limit = seconds + _RENDER_SECONDS
        worker.start_check(exercise, pure=False, seconds=limit, max_bytes=_MAX_REPLY_BYTES)
        for request in [*requests[:last], to_bytes([operation, target, [True, *arguments], *rest])]:
            kind, tree, *_ = from_bytes(worker.call([request])[0][0])
            if kind != protocol.RETURNED:
                break
        else:
            reply = PLAIN_CODEC.unpack(tree)
            files = (reply if operation == "draw_call" else reply[0])[:_MAX_FIGURES]
            return [
                base64.b64encode(file).decode()
                for file in files
                if type(file) is bytes and file.startswith(_PNG_SIGNATURE)
            ]
    worker.close()  # It may be waiting for the answer to a callback.
    return []
