"""Grading for Classroom 50, which runs in the student's own GitHub Actions job."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from grader.errors import GraderError
from grader.integrations.bundle import grade_with_bundle
from grader.model.result import Result
from grader.reporting.markdown import render_markdown
from grader.reporting.plain_text import format_title
from grader.util.files import write_atomically

MAX_RELEASE_BYTES = 100_000  # A release's text may have 125,000 characters.

_IDENTITY_VARIABLES = {
    "classroom": "CLASSROOM",
    "assignment": "ASSIGNMENT",
    "assignment_type": "ASSIGNMENT_TYPE",
    "owner": "OWNER",
    "submission": "SUBMISSION_TAG",
    "commit": "COMMIT_URL",
    "release": "RELEASE_URL",
}


def run_job(bundle: Path, checkout: Path) -> None:
    """Grade `checkout` with `bundle`, and write `result.json` and `release-body.md` to it."""
    output, release = checkout / "result.json", checkout / "release-body.md"
    for path in (output, release):
        path.unlink(missing_ok=True)  # The student may have committed their own.
    identity = _read_identity()
    result = grade_with_bundle(bundle, checkout, []).result.redact()
    write_atomically(release, render_markdown(result, MAX_RELEASE_BYTES))
    write_atomically(output, render_results(result, identity))


def render_results(result: Result, identity: dict[str, str]) -> bytes:
    """Render `result` and the job's `identity` as `result.json`.

    The schema allows only integers, so fractional points scale all points by 10 or 100.
    """
    points = [*(check.score, check.max_score) for check in result.checks]
    scale = next((n for n in (1, 10) if all(round(p * n, 6) % 1 == 0 for p in points)), 100)
    tests: list[dict[str, Any]] = [
        {
            "test-name": format_title(check),
            "passed": check.status == "passed",
            "score": round(check.score * scale),
            "max-score": round(check.max_score * scale),
        }
        for check in result.checks
    ]
    return msgspec.json.encode(
        {
            "schema": "classroom50/result/v1",
            **identity,
            # Required, though the runner replaces it with the commit's date.
            "datetime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            **{key: sum(test[key] for test in tests) for key in ("score", "max-score")},
            "tests": tests,
        }
    )


def _read_identity() -> dict[str, str]:
    if missing := [name for name in _IDENTITY_VARIABLES.values() if not os.environ.get(name)]:
        raise GraderError(f"This is not a Classroom 50 job: {', '.join(missing)} not set.")
    identity = {key: os.environ[name] for key, name in _IDENTITY_VARIABLES.items()}
    return {**identity, "review": os.environ.get("REVIEW_URL") or identity["commit"]}
