"""Grading as an external grader of PrairieLearn."""

import traceback
from pathlib import Path

import msgspec

from grader.integrations.bundle import grade_with_bundle
from grader.model.result import Result
from grader.reporting import plain_text
from grader.util.files import write_atomically

MAX_BYTES = 1_000_000  # A larger file fails the job.

_INTERNAL_ERROR_MESSAGE = (
    "The grader failed, through no fault of yours, and this attempt does not count. "
    "Please tell the course staff."
)


def run_job(root: Path) -> None:
    """Grade `root/student` into `root/results/results.json`."""
    output = root / "results" / "results.json"
    write_atomically(output, _render_ungradable(_INTERNAL_ERROR_MESSAGE))  # Replaced on success.
    protected = [output.parent, root / "data", root / "serverFilesCourse"]
    try:
        result, _, error = grade_with_bundle(root / "tests", root / "student", protected)
        write_atomically(output, _render_ungradable(error) if error else render_results(result))
    except Exception:  # PrairieLearn ignores the results file unless the exit status is 0.
        traceback.print_exc()


def render_results(result: Result) -> bytes:
    """Render `result` as `results.json`. PrairieLearn escapes these fields when it shows them."""
    result = result.redact()

    def render(max_length: int) -> bytes:
        tests = [
            {
                "name": plain_text.format_title(check),
                "points": check.score,
                "max_points": check.max_score,
                "output": plain_text.format_feedback(check, max_length),
            }
            for check in result.checks
        ]
        score, message = min(result.percent / 100, 1), plain_text.format_notes(result, max_length)
        return msgspec.json.encode(
            {"gradable": True, "score": score, "message": message, "tests": tests}
        )

    return plain_text.render_within(render, MAX_BYTES)


def _render_ungradable(message: str) -> bytes:
    """PrairieLearn then records no score and counts no attempt."""
    message = plain_text.format_message(message, 2000)
    return msgspec.json.encode({"gradable": False, "message": message})
