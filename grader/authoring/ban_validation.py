"""Refusing bans and requirements that cannot be enforced, or that the reference breaks."""

import re

from grader.analysis.bans import explain_invalid_ban
from grader.errors import GraderError
from grader.testing.collection import Check
from grader.testing.live_workers import LiveWorkers
from grader.testing.markers import get_bans, get_requirements
from grader.testing.recordings import RecordedSuite


def validate_bans(workers: LiveWorkers, check: Check, suite: RecordedSuite, stub: str) -> None:
    """Raise GraderError for an invalid rule of `check`. `workers` must hold the reference."""
    for item in check.items:
        if (get_bans(item), get_requirements(item)) != (check.bans, check.requirements):
            raise GraderError(
                f"{check.label}: put `bans` and `requires` on the function, not on one parameter."
            )
    for kind, rules in (("ban", check.bans), ("requirement", check.requirements)):
        for rule in rules:
            # A requirement may name one of the course's own functions, such as `count`.
            is_own = kind == "requirement" and re.search(rf"\bdef {re.escape(rule)}\b", stub)
            if not is_own and (problem := explain_invalid_ban(rule)):
                label = f"{check.label}: the {kind} {rule!r}"
                raise GraderError(f"{label} cannot be enforced. {problem}.")
    names = sorted({name for item_id in check.item_ids for name in suite.recordings[item_id].names})
    both = check.bans, check.requirements
    if any(both) and (error := workers.check_rules(check.exercise, *both, names, stub)):
        raise GraderError(f"{check.label} fails with the reference solution: {error.reason}")
