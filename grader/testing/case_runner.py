"""Running one check's recorded cases against a worker."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Generator, Iterator, Sequence

import pytest
lazy from hypothesis.errors import UnsatisfiedAssumption

from grader.analysis.interface import Interface
from grader.errors import GraderError
from grader.rpc.codec import PLAIN_CODEC
from grader.sandbox.client import WorkerClient
from grader.sandbox.errors import (
    ChangedArgumentsError,
    CheckAborted,
    WorkerTerminated,
)
from grader.sandbox.rpc_client import Call, RpcClient
from grader.sandbox.transport import WorkerTransport
from grader.testing.collection import Check, CheckCollection, ScaleCache, get_item_id
from grader.testing.failures import CHECK_ERRORS, CaseFailure, capture_failure
from grader.testing.hypothesis_adapter import get_test_body
from grader.testing.recordings import Recording
from grader.testing.reference import NotRecordedError, ReferenceReplay
from grader.testing.tolerance import ACTIVE_SCALES, AnswerScales
lazy from grader.testing.suites.runner import SuiteRunner

_BATCH_GROWTH = 12  # Most wrong submissions fail early, so batches start with one case and grow.
_BATCH_BYTES = 2**20


def is_pure(item: pytest.Function) -> bool:
    """Return whether `item` forbids the student's code to change its arguments."""
    return item.get_closest_marker("pure") is not None


class CaseRunner:
    """Runs recorded cases against the submission in `worker`.

    `get_reference` supplies a live reference for a check that makes a call that was not recorded.
    """

    def __init__(
        self,
        collection: CheckCollection,
        interfaces: dict[str, Interface],
        worker: WorkerClient,
        timeout_seconds: float,
        get_reference: Callable[[Check], WorkerClient],
    ) -> None:
        self.worker = worker
        self._collection = collection
        self._interfaces = interfaces
        self._timeout_seconds = timeout_seconds
        self._get_reference = get_reference
        self._scales: ScaleCache = {}
        self._has_changed_arguments = False  # In the last run that had no failure.

    def copy_with_timeout(self, seconds: float) -> CaseRunner:
        """Return a runner on the same worker, whose calls get `seconds`."""
        return CaseRunner(
            self._collection, self._interfaces, self.worker, seconds, self._get_reference
        )

    def find_first_failure(
        self, check: Check, recordings: dict[str, Recording]
    ) -> CaseFailure | None:
        """Return the first failure of `check` on its `recordings`, or None if it passes."""
        for item_id in check.item_ids:
            cases = range(len(recordings[item_id].cases))
            if failures := self.find_failures(check, item_id, recordings, cases, 1):
                return failures[0]
        return None

    def find_failures(
        self,
        check: Check,
        item_id: str,
        recordings: dict[str, Recording],
        cases: Sequence[int],
        max_count: int | None = None,
    ) -> list[CaseFailure]:
        """Run `item_id` of `check` on a freshly loaded module, and return its failures.

        `cases` are indices into its entry in `recordings`. It stops after `max_count` failures.
        """
        if not check.items:
            failure = self._suite_runner.find_failure(check, item_id, recordings)
            return [failure] if failure and failure.case in cases else []
        item = next(item for item in check.items if get_item_id(item) == item_id)
        recording = recordings[item_id]
        known = self._scales.get(id(recording)) or check.scales.get(id(recording))
        with (known[1] if known else AnswerScales("unknown")).activate() as scales:
            failures = self._run_cases(check, item, recording, cases, max_count)
        if scales.state == "complete" or not scales.provisional:
            return failures
        self._collect_scales(check, recordings)
        return self.find_failures(check, item_id, recordings, cases, max_count)

    @functools.cached_property
    def _suite_runner(self) -> SuiteRunner:
        context, seconds = self._collection.suite_context, self._timeout_seconds
        return SuiteRunner(context, self._interfaces, self.worker, seconds, self._get_reference)

    def _collect_scales(self, check: Check, recordings: dict[str, Recording]) -> None:
        """Run every case of `check`, to learn the values that it expects."""
        by_item = {item: recordings[get_item_id(item)] for item in check.items}
        # With recorded replies the student's code is not called, so the scales suit everyone.
        is_shared = all(case.call for recording in by_item.values() for case in recording.cases)
        with AnswerScales("collecting").activate() as scales:
            for item, recording in by_item.items():
                cases = range(len(recording.cases))
                failures = self._run_cases(check, item, recording, cases, None)
                is_shared &= not failures
                if failures and failures[-1].is_fatal:
                    break
        scales.state = "complete"
        cache = check.scales if is_shared else self._scales
        cache.update({id(recording): (recording, scales) for recording in by_item.values()})

    def _run_cases(
        self,
        check: Check,
        item: pytest.Function,
        recording: Recording,
        cases: Sequence[int],
        max_count: int | None,
    ) -> list[CaseFailure]:
        def run_with(
            live_reference: WorkerClient | None, *, share: bool, pure: bool = is_pure(item)
        ) -> list[CaseFailure]:
            failures = self._iter_failures(
                check, item, recording, cases, live_reference, share, pure
            )
            with contextlib.closing(failures):
                return list(itertools.islice(failures, max_count))

        self._has_changed_arguments, must_share = False, recording.shares_arguments
        if recording.watches_arguments:
            with contextlib.suppress(NotRecordedError):
                failures = run_with(None, share=False, pure=True)
                must_share = any(isinstance(f.error, ChangedArgumentsError) for f in failures)
                if not must_share:
                    return failures
        if must_share:
            with contextlib.suppress(NotRecordedError):
                failures = run_with(None, share=True)
                # Code could pass by changing the values from which the check derives the answer.
                if failures or recording.changes_arguments or not self._has_changed_arguments:
                    return failures
        if not recording.changes_arguments:
            with contextlib.suppress(NotRecordedError):
                return run_with(None, share=False)
        self.worker.close()
        return run_with(self._get_reference(check), share=recording.changes_arguments)

    def _iter_failures(
        self,
        check: Check,
        item: pytest.Function,
        recording: Recording,
        cases: Sequence[int],
        live_reference: WorkerClient | None,
        share: bool,
        pure: bool,
    ) -> Generator[CaseFailure]:
        max_bytes = recording.max_bytes
        seconds = recording.get_time_limit(self._timeout_seconds)

        def restart(worker: WorkerClient = self.worker, pure: bool = pure) -> None:
            worker.start_check(check.exercise, pure=pure, seconds=seconds, max_bytes=max_bytes)

        interface, objects = self._interfaces[check.exercise], recording.objects
        transport, replay = WorkerTransport(self.worker), ReferenceReplay(recording)
        student = RpcClient(
            interface, transport, objects=objects, allowance=2 * max_bytes, share=share
        )
        reference = RpcClient(interface, replay)
        if live_reference:
            reference.transport = WorkerTransport(live_reference)
            restart(live_reference, False)
        replay.start_case(recording.setup)
        index = cases[0]
        with contextlib.ExitStack() as stack:
            stack.callback(student.close)
            try:
                restart()
                setup = self._collection.set_up_fixtures(item, student, reference)
                fixtures = stack.enter_context(setup)
            except CHECK_ERRORS as error:
                yield self._make_failure(item, index, error, student)
                return
            body, fixture_calls = functools.partial(get_test_body(item), **fixtures), student.calls
            responses = self._prefetch_replies(recording, cases, restart)
            if share != recording.shares_arguments:  # The recorded requests have another form.
                responses = ((index, None) for index in cases)
            for index, response in responses:
                case = recording.cases[index]
                student.start_case(str(index), keep_containers=bool(fixture_calls))
                student.calls += fixture_calls
                reference.start_case()
                replay.start_case(case.reference)
                self._collection.comparison.operands = None
                try:
                    if case.call and response:
                        if isinstance(response, WorkerTerminated):
                            student.calls.append(Call(case.call[0]))
                            raise response
                        transport.prefetched = (case.call[0], response)
                    body(**PLAIN_CODEC.decode(case.inputs))
                    if index == cases[-1]:
                        forgeries = student.equality.find_forgeries(recording.unequal_pairs)
                        student.aborted = student.aborted or next(iter(forgeries.values()), None)
                    if student.aborted:
                        raise student.aborted
                except CHECK_ERRORS as error:
                    failure = self._make_failure(item, index, error, student)
                    yield failure
                    if failure.is_fatal or not self.worker.is_ready:
                        return
            self._has_changed_arguments = bool(student.changed_containers)

    def _prefetch_replies(
        self, recording: Recording, cases: Sequence[int], restart: Callable[[], None]
    ) -> Iterator[tuple[int, tuple[bytes, str] | WorkerTerminated | None]]:
        """Yield the cases that the test body must run, with the student's response if known.

        Where each case is one plain call, calls are sent in batches. A reply with the same bytes as
        the reference's is skipped, because it passed when it was recorded.
        """
        calls = [call for index in cases if (call := recording.cases[index].call)]
        if len(calls) < len(cases):
            yield from ((index, None) for index in cases)
            return
        if (scales := ACTIVE_SCALES.get()) and scales.state == "collecting":
            yield from zip(cases, ((reply, "") for _, reply in calls), strict=True)
            return
        done_count, batch_size, max_batch_size = 0, 1, max(1, _BATCH_BYTES // recording.size)
        while done_count < len(calls):
            requests = [request for request, _ in calls[done_count : done_count + batch_size]]
            try:
                responses = self.worker.call(requests)
            except WorkerTerminated as terminated:
                try:
                    if len(requests) == 1:
                        raise
                    restart()  # Continue one at a time, to identify the case.
                except WorkerTerminated:
                    yield cases[done_count], terminated
                    return
                batch_size = max_batch_size = 1
                continue
            for response in responses:
                if response[0] != calls[done_count][1]:
                    yield cases[done_count], response
                done_count += 1
            batch_size = min(_BATCH_GROWTH * len(responses), max_batch_size)

    def _make_failure(
        self, item: pytest.Function, case: int, error: BaseException, student: RpcClient
    ) -> CaseFailure:
        error = student.aborted or error
        if isinstance(error, GraderError):
            raise error
        if not student.calls and not isinstance(error, CheckAborted):
            raise GraderError(
                f"{item.path.name}::{get_item_id(item)} is broken: it failed before it used the "
                f"student's code, with {type(error).__name__}: {error}"
            ) from error
        if isinstance(error, UnsatisfiedAssumption | pytest.skip.Exception):
            error = AssertionError(f"Your result fails a precondition of {item.originalname}.")
        compared = self._collection.comparison.operands
        return capture_failure(get_item_id(item), case, error, compared, student, self.worker)
