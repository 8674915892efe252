"""Diagnoses that suit any course: sign, factor, transpose, shape, order, None and NaN.

One case can fit a pattern by chance, so a pattern is reported only if it fits all that are tried.
"""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.diagnosis.failure_messages import is_output_mismatch
from grader.diagnosis.known_mistakes import sample_case_indices
from grader.sandbox.errors import ChangedArgumentsError, RemoteError, UnusableValueError
from grader.testing.assertions import Mismatch, Options, find_difference, to_numeric_array
from grader.testing.case_runner import CaseRunner
from grader.testing.collection import Check
from grader.testing.failures import CaseFailure
from grader.testing.recordings import Recording

_SAMPLE_SIZE = 8
_MIN_NUMBERS = 3  # Distinct numbers that must share a factor before it is reported.
_MAX_PARTS = 6
_MIN_FACTOR_DEVIATION = 0.02  # Closer to 1, a small offset looks like a factor.
_MUTATED_ARGUMENTS = (
    "The caller's data was changed in place, as `+=` and item assignment do to a list or an "
    "array. Can you build a new one instead?"
)
_STATE_BETWEEN_CALLS = (
    "This is right when it runs first, and wrong after other calls. Is something kept between "
    "calls, such as a global, a class attribute or a default argument?"
)
_ROUNDING = "Here the result differs only by rounding, but this check needs the exact value."
_RETURNED_NOT_PRINTED = "The text is returned, but it should be printed."
_ADVICE = {
    "none": "{} is None. Does every path through the function end in a `return`?",
    "nan": "{} contains NaN. Look for 0/0, inf - inf, or the log or root of a negative number.",
    "transposed": "{} is the transpose of what is expected: rows and columns are swapped.",
    "shape": "{} has the wrong shape. Print the shape after each step to see where it changes.",
    "length": "{} has the wrong shape: it has too many or too few elements.",
    "sign": "{} has the right size but the opposite sign.",
}


@dataclass
class _Finding:
    kind: str  # "right", "factor", "order", "other" or a key of _ADVICE.
    factor: float = 0.0
    numbers: frozenset[float] = frozenset()


def diagnose_failure(
    runner: CaseRunner, check: Check, recordings: dict[str, Recording], first: CaseFailure
) -> str | None:
    """Return advice that fits `first` and other failures of `check`, or None.

    `runner` runs further cases from `recordings`, which must be public.
    """
    if isinstance(first.error, ChangedArgumentsError):
        return _MUTATED_ARGUMENTS
    if first.is_fatal:
        return None
    mismatch = first.mismatch
    if mismatch and is_output_mismatch(first):
        is_returned = not mismatch.actual and isinstance(first.calls[-1].value[0], str)
        return _RETURNED_NOT_PRINTED if is_returned else None
    if _has_returned_none(first):
        return _ADVICE["none"].format("The result")
    if mismatch and _is_rounding(mismatch):
        return _ROUNDING
    if first.case and not runner.find_failures(check, first.item, recordings, [first.case]):
        return _STATE_BETWEEN_CALLS
    if not mismatch or all(found.kind == "other" for found in _classify_parts(mismatch).values()):
        return None
    failures, sample_size = _sample_failures(runner, check, recordings, first)
    mismatches = [found for failure in failures if (found := failure.mismatch)]
    if not failures or len(mismatches) < len(failures):
        return None
    per_case = list(map(_classify_parts, mismatches))
    parts_by_verdict: dict[str | None, list[str]] = {}
    for part in per_case[0]:
        findings = [case.get(part, _Finding("other")) for case in per_case]
        verdict = _choose_verdict(findings, len(failures) == sample_size)
        parts_by_verdict.setdefault(verdict, []).append(part)
    return _format_verdicts(parts_by_verdict)


def _sample_failures(
    runner: CaseRunner, check: Check, recordings: dict[str, Recording], first: CaseFailure
) -> tuple[list[CaseFailure], int]:
    """Return the failures on a sample of the check's parameters and cases, and its size."""
    names = list(dict.fromkeys([first.item, *check.item_ids]))[:_SAMPLE_SIZE]
    failures, sample_size = [], 0
    for name in names:
        cases = sample_case_indices(recordings[name], max(2, _SAMPLE_SIZE // len(names)))
        cases = list(dict.fromkeys([first.case, *cases] if name == first.item else cases))
        failures += runner.find_failures(check, name, recordings, cases)
        sample_size += len(cases)
        if any(failure.is_fatal for failure in failures):
            break
    return failures, sample_size


def _format_verdicts(parts_by_verdict: dict[str | None, list[str]]) -> str | None:
    right = [part for part in parts_by_verdict.pop("right", []) if part != "The result"]
    sentences = [f"Already right: {', '.join(right)}."] if right else []
    for verdict, parts in parts_by_verdict.items():
        if verdict and "The result" in parts:
            return verdict.format("The result")
        if verdict:
            subject = parts[0] if len(parts) == 1 else f"Each of {', '.join(parts)}"
            sentences.append(verdict.format(subject))
    return " ".join(sentences) or None


def _is_rounding(mismatch: Mismatch) -> bool:
    # Integers have no relative tolerance, and an absolute one would accept any two tiny floats.
    absolute = 1e-12 if isinstance(mismatch.expected, int) else 0
    return not find_difference(mismatch.actual, mismatch.expected, 1e-12, absolute)


def _has_returned_none(failure: CaseFailure) -> bool:
    error = failure.error
    if cause := error if isinstance(error, UnusableValueError) else failure.mismatch:
        return cause.actual is None and any(call.value is None for call in failure.calls)
    crashed = isinstance(error, TypeError | AttributeError) and not isinstance(error, RemoteError)
    return crashed and "NoneType" in str(error) and failure.calls[-1].value is None


def _choose_verdict(findings: list[_Finding], always_fails: bool) -> str | None:
    wrong = [finding for finding in findings if finding.kind != "right"]
    if not wrong:
        return "right"
    kinds = {finding.kind for finding in wrong}
    if len(kinds) > 1:
        return None
    if kinds == {"order"}:
        return "The right values are returned, but in the wrong order."
    if kinds != {"factor"}:
        return _ADVICE.get(kinds.pop())
    factor = wrong[0].factor
    is_constant = all(abs(finding.factor - factor) < 1e-3 * abs(factor) for finding in wrong)
    # Where the expected value is zero, a wrong factor is invisible.
    fits_all = always_fails and not any(f.kind == "right" and f.numbers for f in findings)
    numbers = {number for finding in wrong for number in finding.numbers}
    if not (is_constant and fits_all) or max(len(numbers), len(wrong) // 2) < _MIN_NUMBERS:
        return None
    if abs(factor + 1) < 1e-3:
        return _ADVICE["sign"]
    if abs(abs(factor) - 1) < _MIN_FACTOR_DEVIATION:
        return None
    return f"{{}} is always {factor:.4g} times what is expected. Check the constant factors."


def _classify_parts(mismatch: Mismatch) -> dict[str, _Finding]:
    actual, expected, options = mismatch.actual, mismatch.expected, mismatch.options
    has_parts = (
        (isinstance(expected, tuple) or mismatch.parts)
        and isinstance(actual, tuple | list)
        and 1 < len(actual) == len(expected) <= _MAX_PARTS
    )
    if not has_parts:
        whole = _classify_difference(actual, expected, options)
        # The failure message already gives both lengths.
        return {"The result": _Finding("other") if whole.kind == "length" else whole}
    names = mismatch.parts or [f"result[{index}]" for index in range(len(expected))]
    parts = zip(names, actual, expected, strict=False)
    found = {name: _classify_difference(a, e, options) for name, a, e in parts}
    if _is_reordered(actual, expected, options):
        return {"The result": _Finding("order"), **found}
    factors = [f for f in found.values() if f.kind != "right" or f.numbers]
    if factors and all(
        f.kind == "factor" and np.isclose(f.factor, factors[0].factor, 1e-3) for f in factors
    ):
        numbers = frozenset().union(*(finding.numbers for finding in factors))
        return {"The result": _Finding("factor", factors[0].factor, numbers), **found}
    return {"The result": _Finding("other"), **found}


def _is_reordered(actual: Any, expected: Any, options: Options) -> bool:
    # For each expected part, the indices of the actual parts that match it.
    parts = list(enumerate(actual))
    indices = [[i for i, a in parts if not find_difference(a, e, *options)] for e in expected]
    return any(len(set(order)) == len(order) for order in itertools.product(*indices))


def _classify_difference(actual: Any, expected: Any, options: Options) -> _Finding:
    left, right = to_numeric_array(actual), to_numeric_array(expected)
    numbers = frozenset(() if right is None else abs(right[right != 0][:8] * 1.0).tolist())
    if not find_difference(actual, expected, *options):
        return _Finding("right", numbers=numbers)
    if left is None or right is None or "c" in (left.dtype.kind, right.dtype.kind):
        return _Finding("none" if actual is None else "other")
    if np.isnan(left).any() and not np.isnan(right).any():
        return _Finding("nan")
    if right.ndim == left.ndim == 2 and not find_difference(left.T, right, *options):
        return _Finding("transposed")
    if find_difference(np.zeros(left.shape), np.zeros(right.shape), *options):
        if left.ndim == right.ndim == 1:
            return _Finding("length" if isinstance(expected, np.ndarray) else "other")
        is_shape = isinstance(expected, np.ndarray | float) or left.size == right.size
        return _Finding("shape" if is_shape else "other")
    left, right = left.ravel().astype(float), right.ravel().astype(float)
    if right.any() and left.any():
        largest = np.argmax(abs(right))
        factor = left[largest] / right[largest]
        if factor and np.isfinite(factor) and not find_difference(left / factor, right, *options):
            return _Finding("factor", float(factor), numbers)
    return _Finding("other")
