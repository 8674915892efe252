"""Grading inside a Gradescope container."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from grader.errors import GraderError
from grader.integrations.bundle import BundleResult, grade_with_bundle, load_late_policy
from grader.model.late_policy import LatePolicy, compute_late_penalty
from grader.model.result import Result, sum_points
from grader.reporting import plain_text
from grader.util.files import write_atomically
from grader.util.text import escape_control_characters, format_count

MAX_BYTES = 1_000_000  # Gradescope documents no limit. This size displays without delay.

_AwareDatetime = Annotated[datetime, Meta(tz=True)]


class _Dates(Struct):
    due_date: _AwareDatetime | None = None


class _User(Struct):
    assignment: _Dates | None = None  # This student's own dates, with any extension.


class _Metadata(Struct):
    created_at: _AwareDatetime
    assignment: _Dates
    users: list[_User] = []


def run_job(root: Path) -> str:
    """Grade `root/submission` into `root/results/results.json`, and return a log for staff.

    An internal error leaves no results file, which Gradescope reports as an autograder failure.
    """
    output = root / "results" / "results.json"
    output.parent.mkdir(exist_ok=True)
    output.unlink(missing_ok=True)
    policy = load_late_policy(root / "source")
    metadata_path = root / "submission_metadata.json"
    if policy and not metadata_path.exists():
        raise GraderError(f"{metadata_path} is missing. The late policy needs its submission time.")
    penalty, reason = _compute_penalty(policy, metadata_path) if policy else (0, "")
    outcome = grade_with_bundle(root / "source", root / "submission", [output.parent])
    write_atomically(output, render_results(outcome.result, penalty, reason))
    return _format_staff_log(outcome)


def render_results(result: Result, penalty: float = 0, reason: str = "") -> bytes:
    """Render `result` as `results.json`, with `penalty` percent deducted for `reason`."""
    result = result.redact()
    score = sum_points([result.score * (1 - penalty / 100)])
    notice = f"{reason} {penalty:g}% is taken off your {result.score:g}.\n" if penalty else ""

    def render(max_length: int) -> bytes:
        tests = [
            {
                "name": plain_text.format_title(check),
                "status": "passed" if check.status == "passed" else "failed",
                "score": check.score,
                "max_score": check.max_score,
                "output": plain_text.format_feedback(check, max_length),
            }
            for check in result.checks
        ]
        return msgspec.json.encode(
            {
                "score": score,
                "output": notice + plain_text.format_notes(result, max_length),
                "output_format": "text",  # The default would parse <class 'int'> as a tag.
                "test_output_format": "text",
                "test_name_format": "text",
                "visibility": "visible",
                "stdout_visibility": "hidden",
                "tests": tests,
            }
        )

    return plain_text.render_within(render, MAX_BYTES)


def _compute_penalty(policy: LatePolicy, path: Path) -> tuple[float, str]:
    """Return the penalty in percent and its reason, from the dates in the metadata at `path`."""
    try:
        metadata = msgspec.json.decode(path.read_bytes(), type=_Metadata)
    except msgspec.DecodeError as error:
        raise GraderError(f"{path}: {error}") from error
    default_due = metadata.assignment.due_date or policy.due
    due_dates = (user.assignment and user.assignment.due_date for user in metadata.users)
    due = max((date or default_due for date in due_dates), default=default_due)
    submitted = metadata.created_at.astimezone(due.tzinfo)
    days, percent = compute_late_penalty(policy, submitted, due)
    times = f"due {due:%Y-%m-%d %H:%M %Z}, submitted {submitted:%Y-%m-%d %H:%M}"
    return percent, f"{format_count(days, 'day')} late ({times})."


def _format_staff_log(outcome: BundleResult) -> str:
    result, layers = outcome.result, ", ".join(outcome.confinement_layers) or "nothing"
    lines = [plain_text.format_score(result), f"Confined by: {layers}", *result.attention]
    for check in result.checks:
        if check.private_failure:
            lines += ["", f"{check.exercise}.{check.name}", check.private_failure.format_text()]
    return escape_control_characters("\n".join(lines))
