"""Deciding how good a candidate is.

Running a check costs milliseconds, so candidates are first screened inside the worker, on single
calls whose right reply is known. The checks then confirm or refute those that remain, and each
refutation becomes a further screening case.
"""

import contextlib
from collections.abc import Sequence

from msgspec.msgpack import Decoder

from grader.diagnosis.localization.candidates import Candidate, EditScope
from grader.rpc import codec, protocol
from grader.rpc.codec import PLAIN_CODEC, Codec, NotPlainDataError, from_bytes, to_bytes
from grader.rpc.protocol import CaseTrace, ScreenCase, ScreenRequest, TraceRequest
from grader.sandbox.errors import CheckAborted, RemoteError, WorkerTerminated
from grader.sandbox.rpc_client import Call
from grader.testing.case_runner import CaseRunner
from grader.testing.collection import Check
from grader.testing.failures import CaseFailure
from grader.testing.recordings import Recording

_TRACES = Decoder(list[CaseTrace])
_DISTANCES = Decoder(list[float])
_SHARED_STATE = {"patches", "files"}
_MAX_TRACED_CASES = 36
_MAX_FAILING_CASES = 8
_MAX_PASSING_CASES = 10
_MAX_REQUEST_BYTES = 20_000
_TRACE_STEPS = 20_000
_CHECK_STEPS = 300_000
_REQUEST_SECONDS = 2.0
_CANDIDATE_SECONDS = 0.1
_TOLERANCE = 1e-6  # Sums of distances differ by rounding.


class Evaluator:
    """Runs the candidates of `scope` on the public `recordings` of `checks`, through `runner`."""

    def __init__(
        self,
        runner: CaseRunner,
        checks: list[Check],
        recordings: dict[str, Recording],
        scope: EditScope,
    ) -> None:
        self._runner, self._worker = runner, runner.worker
        self._checks, self._recordings, self._scope = checks, recordings, scope
        self._is_pure = False
        # A call cannot be repeated alone if its test provides mocks or files.
        files = (recordings[check.file].test_file for check in checks if not check.items)
        self._can_screen = not any(_SHARED_STATE & {*file.features} for file in files if file)
        self._max_steps, self._typical_steps = _TRACE_STEPS, 0
        self._last_failure: tuple[Check, CaseFailure] | None = None
        self._cases: dict[bytes, ScreenCase] = {}
        self.revision = 0  # Increases whenever the screening cases change.
        self.termination_count = 0

    @property
    def candidate_weight(self) -> int:
        """The relative cost of screening one candidate."""
        return 1 + min(self._typical_steps // 50, 5)

    def select_cases(self) -> list[CaseFailure]:
        """Choose the screening cases, and return the failures of the unedited code."""
        root, failures = self._scope.root, list[CaseFailure]()
        known: list[tuple[ScreenCase, bool]] = []  # With whether its check passes.
        self._worker.patch = self._scope.make_patch(root, _CHECK_STEPS)
        for position, check in enumerate(self._checks):
            if any(map(_is_endless, failures)):
                break
            if failure := self._runner.find_first_failure(check, self._recordings):
                failures.append(failure)
                root.progress = root.progress or self._get_progress(position, failure)
                self._last_failure = self._last_failure or (check, failure)
                self._learn_case(failure)
                self._scope.uses_arrays |= any(
                    _has_array(from_bytes(c.request)) for c in failure.calls[:5]
                )
            # Where a check tests a property, the reference's reply is only one of many right ones.
            if self._can_screen and (
                not failure or _find_compared_call(failure) or _has_raised(failure)
            ):
                calls = (c.call for i in check.item_ids for c in self._recordings[i].cases)
                known += [
                    (ScreenCase(*plain), not failure)
                    for call in calls
                    if call and (plain := _to_plain(Call(*call)))
                ]
        known = [pair for pair in known if len(pair[0].request) < _MAX_REQUEST_BYTES]
        # Small inputs are quick, and a candidate that is right on them is confirmed on the rest.
        sizes = sorted(len(case.request) for case, _ in known)
        known = [pair for pair in known if len(pair[0].request) <= 4 * sizes[len(sizes) // 4] + 100]
        known = known[:: len(known) // _MAX_TRACED_CASES + 1]
        traces = self._trace_cases(root, [case for case, _ in known]) if failures else []
        failing: list[tuple[int, ScreenCase]] = []
        passing: list[tuple[int, ScreenCase]] = []
        for (case, is_passed), trace in zip(known, traces, strict=False):
            if not (trace.distance and is_passed):
                (failing if trace.distance else passing).append(
                    (trace.step_count + len(case.request), case)
                )
        for group, count in ((failing, _MAX_FAILING_CASES), (passing, _MAX_PASSING_CASES)):
            for _, case in sorted(group, key=lambda pair: pair[0])[:count]:
                self._cases[case.request] = case
        return failures

    def trace_candidate(self, candidate: Candidate) -> list[CaseTrace]:
        """Return how `candidate` behaves on the screening cases, and set its distance."""
        traces = self._trace_cases(candidate, list(self._cases.values()))
        candidate.distance = sum(trace.distance for trace in traces)
        finished = [trace.step_count for trace in traces if trace.step_count < _TRACE_STEPS]
        self._typical_steps = max(finished, default=0)
        # Code that raises, or returns early, says little about how long a right call takes.
        is_unknown = all(trace.distance for trace in traces)
        self._max_steps = max(1000 + 5 * self._typical_steps, _TRACE_STEPS // 4 * is_unknown)
        return traces

    def screen_candidates(self, candidates: Sequence[Candidate], bound: float) -> list[Candidate]:
        """Return those of `candidates` whose distance is 0 or below `bound`, and set it."""
        bound = max(bound - _TOLERANCE, _TOLERANCE)
        cases, distances = list(self._cases.values()), list[float]()
        try:
            self._load_candidate(self._scope.root)
            while remaining := [c.texts for c in candidates[len(distances) :]]:
                limits = (bound, self._max_steps, _CANDIDATE_SECONDS)
                connection = self._worker.connection
                connection.start_check(_REQUEST_SECONDS, 2**20)
                reply = connection.request(ScreenRequest(remaining, cases, *limits), _DISTANCES)
                if not reply:
                    raise connection.reject_reply()
                distances += reply
        except WorkerTerminated:
            self.termination_count += 1
        for candidate, distance in zip(candidates, distances, strict=False):
            candidate.distance = distance
        return [c for c in candidates[: len(distances)] if c.distance < bound]

    def confirm_candidate(self, candidate: Candidate) -> bool:
        """Return whether `candidate` passes all the checks. If not, set its progress."""
        runner, recordings = self._runner, self._recordings
        self._worker.patch = self._scope.make_patch(candidate, _CHECK_STEPS)
        if self._last_failure:  # Most candidates fail where the unedited code does.
            check, last = self._last_failure
            for failure in runner.find_failures(check, last.item, recordings, [last.case], 1):
                self._learn_case(failure)
                return False
        for position, check in enumerate(self._checks):
            if found := runner.find_first_failure(check, recordings):
                candidate.progress = self._get_progress(position, found)
                self._learn_case(found)
                return False
        return True

    def _get_progress(self, position: int, failure: CaseFailure) -> tuple[int, ...]:
        item_ids = self._checks[position].item_ids
        return position, item_ids.index(failure.item), failure.case, len(failure.calls)

    def _learn_case(self, failure: CaseFailure) -> None:
        self.termination_count += _is_endless(failure)
        compared = _find_compared_call(failure)
        call = compared or (failure.calls[-1] if failure.calls else None)
        plain = _to_plain(call) if call else None
        if not (call and plain) or "DID NOT RAISE" in repr(failure.error)[:40]:
            return
        # A call that returns None may be wrong only in how it changes its arguments.
        if not self._can_screen or not (compared or call.value is not None or _has_raised(failure)):
            return
        case = self._cases.setdefault(plain[0], ScreenCase(plain[0], b""))
        if compared and not case.expected and (mismatch := failure.mismatch):
            with contextlib.suppress(NotPlainDataError):
                case.expected = to_bytes([protocol.RETURNED, PLAIN_CODEC.pack(mismatch.expected)])
        if call.reply[1:2] != to_bytes(protocol.RAISED):
            case.rejected = [*case.rejected[-20:], plain[1]]
        self._is_pure |= bool(call.reply) and from_bytes(call.reply)[0] == protocol.CHANGED
        self.revision += 1

    def _load_candidate(self, candidate: Candidate) -> None:
        self._worker.patch = self._scope.make_patch(candidate, _TRACE_STEPS)
        self._worker.start_check(
            self._checks[0].exercise, pure=self._is_pure, seconds=_REQUEST_SECONDS, max_bytes=2**22
        )

    def _trace_cases(self, candidate: Candidate, cases: list[ScreenCase]) -> list[CaseTrace]:
        try:
            self._load_candidate(candidate)
            return self._worker.connection.request(TraceRequest(cases), _TRACES)
        except WorkerTerminated:
            self.termination_count += 1
            return []


def _is_endless(failure: CaseFailure) -> bool:
    error = failure.error
    types = error.raised.types if isinstance(error, RemoteError) else []
    return isinstance(error, WorkerTerminated) or "StepLimitExceeded" in types


def _has_raised(failure: CaseFailure) -> bool:
    return isinstance(failure.error, RemoteError | CheckAborted) and failure.status != "failed"


def _find_compared_call(failure: CaseFailure) -> Call | None:
    """Return the call whose whole result `failure` compared with an expected value."""
    mismatch = failure.mismatch
    calls = [call for call in failure.calls if mismatch and call.value is mismatch.actual]
    return calls[-1] if calls else None


def _has_array(tree: object) -> bool:
    match tree:
        case [codec.ARRAY, str(), list(), bytes()]:
            return True
    return isinstance(tree, list) and any(map(_has_array, tree))


def _to_plain(call: Call) -> tuple[bytes, bytes] | None:
    """Return the request and reply of `call` as plain data, or None if they need objects."""
    operation, target, arguments, keywords, *state = from_bytes(call.request)
    shared, reply = Codec(containers=call.containers), call.reply

    def copy_tree(tree: object) -> object:
        return PLAIN_CODEC.pack(shared.unpack(tree))

    try:
        named = {key: copy_tree(tree) for key, tree in keywords.items()}
        request = to_bytes([operation, target, [*map(copy_tree, arguments)], named])
    except NotPlainDataError:
        return None
    if state and reply[1:2] == to_bytes(protocol.RETURNED):
        with contextlib.suppress(Exception):
            reply = to_bytes([protocol.RETURNED, copy_tree(from_bytes(reply)[1])])
    is_named = type(target) is str and operation != "resume"
    return (request, reply) if is_named and len(request) < _MAX_REQUEST_BYTES else None
