"""The standard streams of student code: real text streams whose output is captured."""

import contextlib
import io
import sys
from collections.abc import Buffer

from grader.rpc.protocol import OUTPUT_LIMIT


class _CaptureBuffer(io.BytesIO):
    def __init__(self, descriptor: int, name: str) -> None:
        super().__init__()
        self._descriptor, self.name = descriptor, name

    def write(self, data: Buffer, /) -> int:
        if self.tell() < OUTPUT_LIMIT:
            return super().write(data)
        return memoryview(data).nbytes

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        """Stay open: a discarded `TextIOWrapper` closes its buffer."""


class Streams:
    """Creating an instance replaces the streams in `sys`."""

    def __init__(self) -> None:
        self._streams: dict[str, tuple[io.TextIOWrapper[_CaptureBuffer], _CaptureBuffer]] = {}
        for descriptor, name in enumerate(["stdin", "stdout", "stderr"]):
            buffer = _CaptureBuffer(descriptor, f"<{name}>")
            stream = io.TextIOWrapper(buffer, "utf-8", "backslashreplace", newline="\n")
            vars(sys).update({name: stream, f"__{name}__": stream})
            self._streams[name] = stream, buffer

    def set_input(self, text: str) -> None:
        """Make `text` all that remains to be read from standard input."""
        stream, buffer = self._streams["stdin"]
        buffer.seek(0)
        buffer.truncate()
        buffer.write(text.encode())
        with contextlib.suppress(ValueError):  # It was detached.
            stream.seek(0)

    def get_output_offset(self) -> int:
        """Return the number of bytes that `take_output` would decode."""
        stream, buffer = self._streams["stdout"]
        with contextlib.suppress(ValueError):
            stream.flush()
        return buffer.tell()

    def take_output(self, name: str = "stdout") -> str:
        """Return what was written to the standard stream `name` since the last call."""
        stream, buffer = self._streams[name]
        if getattr(sys, name) is not stream:
            with contextlib.suppress(Exception):
                getattr(sys, name).flush()
        try:  # noqa: SIM105 (`suppress` is too slow for every call)
            stream.flush()
        except ValueError:  # It was detached.
            pass
        if not buffer.tell():
            return ""
        data = buffer.getvalue()[:OUTPUT_LIMIT]
        buffer.seek(0)
        buffer.truncate()
        return data.decode(errors="backslashreplace")
