"""The worker's end of the socket to the judge."""

import os
import socket
from typing import Any

import msgspec

from grader.rpc import protocol
from grader.rpc.codec import to_bytes
from grader.rpc.protocol import HEADER

_decode = msgspec.msgpack.Decoder(protocol.Request).decode


class Channel:
    """Only the process `owner_pid` uses the socket, whichever others the student's code forks."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self.owner_pid = os.getpid()

    def send(self, message: Any, kind: int = protocol.MESSAGE) -> None:
        """Send `message` as a frame of `kind`."""
        if os.getpid() == self.owner_pid:
            data = to_bytes(message)
            self.socket.sendall(HEADER.pack(kind, len(data)) + data)
        elif kind == protocol.MESSAGE:  # A forked child has returned from the student's code.
            os._exit(0)

    def receive(self) -> Any:
        """Return the next request, or exit if the judge has closed the socket."""
        return _decode(self._read(HEADER.unpack(self._read(HEADER.size))[1]))

    def receive_reply[T](self, kind: type[T]) -> T:
        """Return the judge's reply to a notice, decoded as `kind`."""
        data = self._read(HEADER.unpack(self._read(HEADER.size))[1])
        return msgspec.msgpack.decode(data, type=kind)

    def is_load_next(self, flags: int = 0) -> bool:
        """Return whether the next frame has the kind LOAD, without consuming it."""
        try:
            return self.socket.recv(1, socket.MSG_PEEK | flags) == bytes([protocol.LOAD])
        except BlockingIOError:
            return False

    def _read(self, size: int) -> bytes:
        # Unbuffered, because the frame after this one may be for another process.
        data = b""
        while len(data) < size:
            data += self.socket.recv(size - len(data), socket.MSG_WAITALL) or os._exit(0)
        return data
