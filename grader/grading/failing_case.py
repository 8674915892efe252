"""Choosing the case that `debug` reruns."""

import copy

from grader.diagnosis.reproduction import (
    Reproduction,
    build_pytest_reproduction,
    build_reproduction,
)
from grader.errors import GraderError
from grader.grading.judge import Judge, suppress_output
from grader.model.result import CheckResult, Result
from grader.sandbox.client import WorkerClient
from grader.testing.failures import CaseFailure
from grader.testing.recordings import TestFile


def reproduce_failure(
    judge: Judge, worker: WorkerClient, result: Result, *, is_selected: bool
) -> tuple[CheckResult, Reproduction] | None:
    """Return the first failure in `result` and its code, or None if every check passes.

    Args:
        judge: The judge of public cases that gave `result`.
        worker: It holds the submission.
        result: The result to choose from.
        is_selected: Whether the student named its functions, so that no helper comes first.

    Raises:
        GraderError: If the failure has no call to rerun.
    """
    chosen = (copy.replace(result, helper_checks=[]) if is_selected else result).find_next_to_fix()
    if chosen is None:
        return None
    check = next(c for c in judge.checks if (c.exercise, c.name) == (chosen.exercise, chosen.name))
    recordings, failure = judge.plan.public_suites[check.exercise].recordings, None
    if chosen.failure and (chosen.failure.call or chosen.fix_first):
        with suppress_output():
            failure = judge.create_runner(worker).find_first_failure(check, recordings)
    if not (failure and failure.calls):
        reason = " ".join(filter(None, [chosen.message, chosen.diagnosis]))
        raise GraderError(f"There is no call of {chosen.function} to debug. {reason}")
    code = build_reproduction(failure)
    test_file = None if check.items else recordings[check.file].test_file
    if test_file and test_file.is_doctest:
        code = code if code.is_valid else Reproduction("", failure.statement)
    elif test_file and not (code.is_valid and _is_self_contained(failure, test_file)):
        node_id = f"{judge.course.root / check.file}::{check.name.removeprefix(test_file.prefix)}"
        code = build_pytest_reproduction(node_id, [str(judge.course.checks_dir)])
    if not code.is_valid:
        raise GraderError(f"{check.name} passes an object that cannot be written as code.")
    return chosen, code


def _is_self_contained(failure: CaseFailure, test_file: TestFile) -> bool:
    """Return whether the calls of `failure` show it without the test's mocks, files or data."""
    mismatch = failure.mismatch
    is_result = bool(mismatch and any(call.value is mismatch.actual for call in failure.calls))
    has_state = bool({"patches", "files"} & {*test_file.features})
    return (is_result or failure.status != "failed") and not has_state
