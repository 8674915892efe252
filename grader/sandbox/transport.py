"""How the requests of an RpcClient reach a module."""

from time import perf_counter
from typing import Protocol

from grader.sandbox.client import WorkerClient


class Transport(Protocol):
    """A live worker, or the recording of one."""

    def exchange(self, request: bytes, *, resume: bool) -> tuple[bytes, str]:
        """Return the reply to `request` and its output. `resume` continues the current call."""

    def find_callable(self, name: str) -> bool | None:
        """Return None unless `name` is called by name, and then whether it is a plain function."""


class WorkerTransport:
    """A transport to `worker`. It uses `prefetched` if that holds a request's response."""

    def __init__(self, worker: WorkerClient) -> None:
        self.worker = worker
        self.prefetched: tuple[bytes, tuple[bytes, str]] | None = None
        self.max_seconds = 0.0  # The duration of the slowest request.

    def exchange(self, request: bytes, *, resume: bool) -> tuple[bytes, str]:
        if self.prefetched and self.prefetched[0] == request:
            (_, response), self.prefetched = self.prefetched, None
            return response
        start = perf_counter()
        response = self.worker.call([request], resume=resume)[0]
        self.max_seconds = max(self.max_seconds, perf_counter() - start)
        return response

    def find_callable(self, name: str) -> bool | None:
        self.worker.complete_load()
        return self.worker.callables.get(name)
