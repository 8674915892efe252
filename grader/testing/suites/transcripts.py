"""Sending a test file's requests in batches, as predicted from a run in which every test passed.

A test is a deterministic function of its replies. If a submission gives the same replies, it
passes without running the tests. Otherwise the tests run, on the replies that were fetched.
"""

from dataclasses import dataclass, field

from grader.sandbox.client import WorkerClient
from grader.sandbox.errors import CheckAborted, WorkerTerminated
from grader.sandbox.transport import WorkerTransport

_BATCH_GROWTH = 4
_FIRST_BATCH_SIZE = 8
_MAX_TRANSCRIPT_BYTES = 2**24


class MispredictionError(CheckAborted):
    """The worker has answered a request that the tests do not make, so they must run again."""

    def __init__(self) -> None:
        super().__init__("error", "")


@dataclass
class Transcript:
    """All that a test file has learned from a worker."""

    requests: list[bytes] = field(default_factory=list)
    responses: list[tuple[bytes, str]] = field(default_factory=list)
    callables: dict[str, bool | None] = field(default_factory=dict)


class PredictingTransport(WorkerTransport):
    """A transport to `worker` that fetches the replies to the requests of `prediction` early."""

    def __init__(self, worker: WorkerClient, prediction: Transcript | None) -> None:
        super().__init__(worker)
        self._prediction = prediction or Transcript()
        self._fetched: list[tuple[bytes, str]] = []
        self._index = self._size = 0
        self.transcript: Transcript | None = Transcript()  # None if it cannot be replayed.
        self.is_mispredicted = False

    def matches_prediction(self) -> bool:
        """Return whether the worker gives all predicted replies. It stops at the first other."""
        expected, callables = self._prediction.responses, self._prediction.callables
        if not expected or any(self.worker.callables.get(n) != v for n, v in callables.items()):
            return False
        while (start := len(self._fetched)) < len(expected):
            self._fetch_batch()
            if self._fetched[start:] != expected[start : len(self._fetched)]:
                return False
        return True

    def exchange(self, request: bytes, *, resume: bool) -> tuple[bytes, str]:
        index, predicted = self._index, self._prediction.requests
        self._index += 1
        if index < len(predicted) and request == predicted[index] and not self.is_mispredicted:
            if index == len(self._fetched):
                self._fetch_batch()
            response = self._fetched[index]
        elif index < len(self._fetched) or self.is_mispredicted:
            self.is_mispredicted = True
            raise MispredictionError
        else:
            self._prediction = Transcript()
            response = super().exchange(request, resume=resume)
        self._size += len(request) + len(response[0])
        if resume or self._size > _MAX_TRANSCRIPT_BYTES:
            self.transcript = None
        elif self.transcript:
            self.transcript.requests.append(request)
            self.transcript.responses.append(response)
        return response

    def find_callable(self, name: str) -> bool | None:
        found = super().find_callable(name)
        if self.transcript:
            self.transcript.callables[name] = found
        return found

    def _fetch_batch(self) -> None:
        start = len(self._fetched)
        size = max(_FIRST_BATCH_SIZE, _BATCH_GROWTH * start)
        try:
            self._fetched += self.worker.call(self._prediction.requests[start : start + size])
        except WorkerTerminated:  # Only a run without batches can tell which test it was.
            self.is_mispredicted = True
            raise MispredictionError from None
