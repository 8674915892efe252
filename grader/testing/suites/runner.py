"""Running recorded test files against a submission."""

import contextlib
import copy
import functools
from collections.abc import Callable
from typing import Any

from grader.analysis.interface import Interface
from grader.errors import GraderError
from grader.rpc.codec import PLAIN_CODEC, to_bytes
from grader.sandbox.client import WorkerClient
from grader.sandbox.errors import CheckAborted
from grader.sandbox.transport import WorkerTransport
from grader.testing.collection import Check
from grader.testing.failures import CaseFailure
from grader.testing.hypothesis_adapter import get_test_body, seed_test
from grader.testing.recordings import Recording
from grader.testing.reference import NotRecordedError, ReferenceReplay
from grader.testing.suites.file_run import (
    CollectionError,
    FileRun,
    Step,
    SuiteContext,
    find_stop,
    replace_body,
)
from grader.testing.suites.transcripts import MispredictionError, PredictingTransport, Transcript

type Verdicts = dict[str, CaseFailure | None]  # By item id.


class SuiteRunner:
    """Runs test files against the submission in `worker`, each once and as a whole.

    `get_reference` supplies a live reference for a test that makes a call that was not recorded.
    """

    def __init__(
        self,
        context: SuiteContext,
        interfaces: dict[str, Interface],
        worker: WorkerClient,
        timeout_seconds: float,
        get_reference: Callable[[Check], WorkerClient],
    ) -> None:
        self._context, self._interfaces, self._worker = context, interfaces, worker
        self._timeout_seconds, self._get_reference = timeout_seconds, get_reference
        self._verdicts: dict[tuple[int, int, bytes], Verdicts] = {}

    def find_failure(
        self, check: Check, item_id: str, recordings: dict[str, Recording]
    ) -> CaseFailure | None:
        """Return the failure of `item_id` of `check`, when its file runs as in `recordings`."""
        worker = self._worker
        variant = (
            to_bytes([worker.patch, worker.substitutes])
            if worker.patch or worker.substitutes
            else b""
        )
        key = id(recordings[check.file]), worker.version, variant
        if key not in self._verdicts:
            self._verdicts[key] = self._run_file(check, recordings, may_predict=not variant)
        return self._verdicts[key].get(item_id)

    def _run_file(
        self, check: Check, recordings: dict[str, Recording], *, may_predict: bool
    ) -> Verdicts:
        whole, transcripts = recordings[check.file], self._context.transcripts
        run = functools.partial(
            _SubmissionRun,
            self._context,
            check,
            recordings,
            self._interfaces[check.exercise],
            self._worker,
            self._timeout_seconds,
        )
        # A batch shows student code later requests, which may contain a test's expected values.
        may_predict &= not self._worker.saw_secrets
        try:
            if may_predict and id(whole) in transcripts:
                with contextlib.suppress(MispredictionError):
                    return run(transcripts[id(whole)], None).run_tests()
            verdicts = (live := run(None, None)).run_tests()
        except NotRecordedError:
            return run(None, self._get_reference(check)).run_tests()
        if may_predict and not any(verdicts.values()) and (transcript := live.get_transcript()):
            transcripts.setdefault(id(whole), transcript)
        return verdicts


class _SubmissionRun:
    """The file of `check` on `worker`. After a test ends the worker, the rest get a new one."""

    def __init__(
        self,
        context: SuiteContext,
        check: Check,
        recordings: dict[str, Recording],
        interface: Interface,
        worker: WorkerClient,
        timeout_seconds: float,
        prediction: Transcript | None,
        live_reference: WorkerClient | None,
    ) -> None:
        self._context, self._exercise, self._interface = context, check.exercise, interface
        self._recordings, self._whole = recordings, recordings[check.file]
        assert self._whole.test_file
        self._test_file = self._whole.test_file
        self._worker, self._timeout_seconds = worker, timeout_seconds
        self._prediction, self._live_reference = prediction, live_reference
        self._transport = PredictingTransport(worker, prediction)
        self._finished: set[tuple[str, int]] = set()
        self._verdicts: Verdicts = {}

    def run_tests(self) -> Verdicts:
        """Return the failures. Raises MispredictionError if the prediction must not be used."""
        ids = {(t.name, n): i for t in self._test_file.tests for n, i in enumerate(t.item_ids)}
        try:
            self._load_modules()
            if self._transport.matches_prediction():
                return {}
            if self._prediction and self._whole.objects:  # Describing an object takes a request.
                raise MispredictionError
            while not self._run_steps(ids):
                self._load_modules()
            reason = "With your code, this test is not collected with all of its parameters."
            failure = CaseFailure("", 0, CheckAborted("failed", reason), [])
        except CollectionError as error:
            failure = error.failure
        except CheckAborted as error:
            failure = CaseFailure("", 0, error, [])
        if self._transport.is_mispredicted or isinstance(failure.error, MispredictionError):
            raise MispredictionError
        missing = (i for i in ids.values() if i not in self._verdicts)
        return {
            item_id: copy.replace(failure, item=item_id) for item_id in missing
        } | self._verdicts

    def get_transcript(self) -> Transcript | None:
        """Return the exchanges of the run, if the tests depend on nothing else."""
        ids = (i for test in self._test_file.tests for i in test.item_ids if i in self._recordings)
        is_slow = any(self._recordings[i].get_time_limit(0) for i in ids)  # It has its own limit.
        is_open = {"files", "clock"}.intersection(self._test_file.features)
        return None if is_slow or is_open else self._transport.transcript

    def _load_modules(self) -> None:
        seconds, max_bytes = max(self._timeout_seconds, self._whole.seconds), self._whole.max_bytes
        stop = find_stop(self._test_file, self._interface, self._worker, self._exercise)
        for worker in filter(None, (self._worker, self._live_reference)):
            worker.start_check(
                self._exercise, pure=False, seconds=seconds, max_bytes=max_bytes, stop=stop
            )

    def _run_steps(self, ids: dict[tuple[str, int], str]) -> bool:
        """Run the steps that have not run. Return False if the worker ended before the last."""
        worker, whole, verdicts = self._worker, self._whole, self._verdicts
        replay = ReferenceReplay(whole)
        reference = WorkerTransport(self._live_reference) if self._live_reference else replay
        run = FileRun(
            self._context,
            self._test_file,
            self._exercise,
            self._interface,
            worker,
            reference,
            set(whole.objects),
        )
        run.student.transport, run.student.allowance = self._transport, 2 * whole.max_bytes
        denial = ""
        with run.collect_steps() as collected:
            steps = [step for step in collected if (step.name, step.index) not in self._finished]
            for step, next_step in zip(steps, [*steps[1:], None], strict=False):
                # An extra parameter, which comes from the student's data, counts for the first.
                item_id = ids.get((step.name, step.index)) or ids.get((step.name, 0), "")
                recording = self._recordings.get(item_id, whole)
                denial = denial or worker.denial
                seconds = recording.get_time_limit(self._timeout_seconds)
                worker.connection.start_check(seconds, whole.max_bytes)
                _prepare_step(step, recording, run, replay)
                failure = run.run_step(step, next_step, item_id)
                self._finished.add((step.name, step.index))
                if self._transport.is_mispredicted:
                    raise MispredictionError
                if failure:
                    failure.denial = denial or worker.denial
                    if isinstance(failure.error, NotRecordedError | GraderError):
                        raise failure.error
                verdicts[item_id] = verdicts.get(item_id) or failure
                if not worker.is_ready:
                    return next_step is None
            run.student.start_case(keep_containers=True)
            for item_id, error in run.student.equality.find_forgeries(whole.unequal_pairs).items():
                verdicts[item_id] = verdicts.get(item_id) or CaseFailure(item_id, 0, error, [])
        return True


def _prepare_step(step: Step, recording: Recording, run: FileRun, replay: ReferenceReplay) -> None:
    replay.start_case(recording.setup)
    if step.item and hasattr(step.item.obj, "hypothesis"):
        if recording.seed:
            seed_test(step.item, recording.seed)
        else:
            body = get_test_body(step.item)
            replace_body(step.item, functools.partial(_replay_cases, body, recording, run, replay))


def _replay_cases(
    body: Callable[..., Any],
    recording: Recording,
    run: FileRun,
    replay: ReferenceReplay,
    fixtures: dict[str, Any],
) -> None:
    for case in recording.cases:
        run.student.calls, run.student.size = [], 0
        replay.start_case(case.reference)
        body(**fixtures, **PLAIN_CODEC.decode(case.inputs))
