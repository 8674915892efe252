"""Recognising a known mistake by what it does on the recorded cases, however it is written."""

from typing import Any

from grader.rpc.codec import Codec
from grader.sandbox.errors import ChangedArgumentsError, RemoteError, UnusableValueError
from grader.testing.assertions import find_difference, to_numeric_array
from grader.testing.case_runner import CaseRunner
from grader.testing.collection import Check
from grader.testing.failures import CaseFailure
from grader.testing.output import TextMismatch
from grader.testing.recordings import FailureTrace, MistakeSignature, RecordedSuite, Recording
from grader.util.files import compute_digest
from grader.util.formatting import format_brief

_MAX_FAILING_CASES = 6
_SAMPLE_SIZE = 10
_EVIDENCE_CODEC = Codec(refer=lambda _: 0, resolve=lambda _: "an object")


def extract_evidence(failure: CaseFailure) -> Any:
    """Return `failure` as plain data that does not depend on how the code is written."""
    error = failure.error
    if isinstance(error, ChangedArgumentsError):
        return ("changed", error.keys, failure.calls[-1].value)
    if isinstance(error, RemoteError):
        return ("raised", type(error).__name__, error.raised.message)
    if failure.is_fatal:
        return (failure.status,)
    if isinstance(error, TextMismatch):
        return ("printed", compute_digest(error.text))
    # Prefer the compared value: different results, such as weights, can give the same one.
    if mismatch := failure.mismatch:
        return ("compared", mismatch.actual)
    if isinstance(error, UnusableValueError):
        return ("unusable", error.actual)
    return ("returned", [call.value for call in failure.calls])


def hash_behaviour(failure: CaseFailure) -> str:
    """Return a digest of `failure` that is equal for students who fail in the same way."""
    evidence = format_brief(_canonicalize(extract_evidence(failure)))
    return compute_digest(failure.item, str(failure.case), evidence)[:12]


def _canonicalize(value: Any) -> Any:
    if (array := to_numeric_array(value)) is not None:
        return [f"{number.real + 0.0:.3g}" for number in array.ravel()[:24].tolist()]
    return list(map(_canonicalize, value[:24])) if isinstance(value, list | tuple) else value


def sample_case_indices(recording: Recording, count: int) -> list[int]:
    """Return up to `count` evenly spaced indices of the cases in `recording`."""
    total = len(recording.cases)
    return sorted({step * (total - 1) // (count - 1) for step in range(count)})


def trace_failure(
    runner: CaseRunner, check: Check, recordings: dict[str, Recording], first: CaseFailure
) -> FailureTrace:
    """Record how the known mistake in `runner` fails `check` on `recordings`, from `first` on."""
    cases, failures = [first.case], [first]
    if not first.is_fatal:
        recording = recordings[first.item]
        later = range(first.case, len(recording.cases))
        failures = runner.find_failures(check, first.item, recordings, later, _MAX_FAILING_CASES)
        cases += [failure.case for failure in failures]
        cases = list(dict.fromkeys(cases + sample_case_indices(recording, _SAMPLE_SIZE)))
        failures = runner.find_failures(check, first.item, recordings, cases)
    evidence = {f.case: _EVIDENCE_CODEC.encode(extract_evidence(f)) for f in [*failures, first]}
    return FailureTrace(first.item, first.status, cases, [evidence.get(case) for case in cases])


def match_known_mistake(
    runner: CaseRunner, suite: RecordedSuite, function: str, failures: dict[Check, CaseFailure]
) -> MistakeSignature | None:
    """Return the only known mistake in `suite` with the `failures` of `function` in `runner`."""
    matches, names = [], {check.name for check in failures}
    for signature in suite.signatures:
        if signature.function == function and signature.traces.keys() == names:
            traces = {check: signature.traces[check.name] for check in failures}
            if all(map(_matches_first_case, traces.values(), failures.values(), strict=True)):
                matches += [signature] if _matches_other_cases(runner, suite, traces) else []
    return matches[0] if len(matches) == 1 else None


def _matches_first_case(trace: FailureTrace, failure: CaseFailure) -> bool:
    is_same_case = (trace.item, trace.cases[0]) == (failure.item, failure.case)
    is_same_status = is_same_case and trace.status == failure.status
    return is_same_status and _matches_evidence(failure, trace.evidence[0])


def _matches_other_cases(
    runner: CaseRunner, suite: RecordedSuite, traces: dict[Check, FailureTrace]
) -> bool:
    for check, trace in traces.items():
        if len(trace.cases) > 1:
            failures = runner.find_failures(check, trace.item, suite.recordings, trace.cases)
            by_case = map({failure.case: failure for failure in failures}.get, trace.cases)
            if not all(map(_matches_evidence, by_case, trace.evidence, strict=True)):
                return False
    return True


def _matches_evidence(failure: CaseFailure | None, known: bytes | None) -> bool:
    if failure is None or known is None:
        return failure is None and known is None
    evidence = _EVIDENCE_CODEC.unpack(_EVIDENCE_CODEC.pack(extract_evidence(failure)))
    stored = _EVIDENCE_CODEC.decode(known)
    # In both directions, because an expected 0 has no scale and would match any tiny number.
    return not (
        find_difference(evidence, stored, 1e-3, squeeze=True)
        or find_difference(_flatten_numbers(stored), _flatten_numbers(evidence), 1e-3)
    )


def _flatten_numbers(evidence: Any) -> Any:
    array = to_numeric_array(evidence[-1])
    return None if array is None else array.ravel() * 1.0
