"""Keeping private cases out of everything that a student sees.

A worker that has received a private case can put it into any later value, output or exception.
So text that student code can choose is shown only if it comes from a public case, in a worker
that has received no private one. `Result.redact` then removes the instructor's fields.
"""

from collections.abc import Callable, Collection

from grader.model.result import Failure
from grader.sandbox.errors import WorkerTerminated
from grader.testing.collection import Check
from grader.testing.failures import CaseFailure
from grader.util.text import truncate


def find_public_failure(
    check: Check, private_failure: CaseFailure, run_public_cases: Callable[[], CaseFailure | None]
) -> CaseFailure | None:
    """Return a failure of `check` that may be shown in place of `private_failure`, if any."""
    if check.hidden or private_failure.status == "timeout":
        return None
    return run_public_cases()


def describe_private_failure(check: Check, failure: CaseFailure) -> Failure:
    """Describe `failure` of `check` without any text that student code could have chosen."""
    if failure.status == "timeout":
        case = "a hidden check" if check.hidden else "a private case"
        # The judge writes the reason, which names the limit.
        is_terminated = isinstance(failure.error, WorkerTerminated)
        reason = str(failure.error) if is_terminated else "ran past the limit on returned data"
        return Failure(summary=f"Your code {reason} on {case}.")
    if check.hidden:
        return Failure(summary="This hidden check failed.")
    return Failure(summary="Your code passes the public cases, but fails on a private one.")


def redact_function_name(name: str, graded_names: Collection[str], *, is_private: bool) -> str:
    """Return the part of the worker's qualified `name` that may be shown. It may be empty."""
    owner = name.partition(".")[0]
    if owner not in graded_names:
        return ""
    return owner if is_private else truncate(name, 80)


def redact_detail(detail: str, *, is_private: bool) -> str:
    """Return the worker's `detail` as a suffix for a sentence, or nothing if `is_private`."""
    return "" if is_private else f" ({truncate(detail, 200)})"
