"""Finding the failure to show a student before the worker has seen a private case.

Afterwards that needs a second worker. Most wrong submissions fail one of the first few cases, so
trying those first is cheaper. No score depends on it.
"""

from collections.abc import Container
from typing import NamedTuple

from grader.diagnosis.generic import diagnose_failure
from grader.testing.case_runner import CaseRunner
from grader.testing.collection import Check
from grader.testing.failures import CaseFailure
from grader.testing.recordings import Recording

_CASE_COUNT = 5
_TIMEOUT_SECONDS = 0.1  # An endless loop is left to the private cases.


class Evidence(NamedTuple):
    """The first public failure of a check, and its generic diagnosis."""

    failure: CaseFailure
    is_diagnosed: bool = False
    diagnosis: str | None = None


def collect_early_evidence(
    runner: CaseRunner, recordings: dict[Check, dict[str, Recording]], hinted: Container[Check]
) -> dict[Check, Evidence]:
    """Return the evidence from the first public `recordings` of each check, on `runner`.

    The checks in `hinted` are not diagnosed, because a known mistake will probably explain them.
    """
    found: dict[Check, Evidence] = {}
    worker, quick_runner = runner.worker, runner.copy_with_timeout(_TIMEOUT_SECONDS)
    for check, public in recordings.items():
        first = public[check.item_ids[0]]
        if not worker.loads_cheaply or worker.saw_secrets:
            break
        if not first.cases[0].call or first.get_time_limit(0):
            continue
        cases = range(min(_CASE_COUNT, len(first.cases)))
        for failure in quick_runner.find_failures(check, check.item_ids[0], public, cases, 1):
            if worker.is_ready and not (failure.is_fatal or worker.denial):
                found[check] = Evidence(failure)
                if check not in hinted:
                    diagnosis = diagnose_failure(quick_runner, check, public, failure)
                    found[check] = Evidence(failure, worker.is_ready, diagnosis)
            if not worker.is_ready:
                return found
    return found
