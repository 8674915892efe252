"""The job summary and annotations of GitHub Actions."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from grader.model.result import Failure, Result
from grader.reporting.feedback import list_failures
from grader.reporting.markdown import render_class_markdown, render_markdown
from grader.reporting.plain_text import format_feedback, format_score, format_title
from grader.util.text import escape_control_characters, truncate

MAX_SUMMARY_BYTES = 1_000_000  # GitHub drops a step's summary above 1 MiB.
MAX_ANNOTATIONS = 10  # Per level and step.
MAX_ANNOTATION_LENGTH = 1200


def report_run(result: Result, submission: Path) -> None:
    """Summarise `result`, and annotate the failing lines of the files in `submission`."""
    _append_summary(render_markdown(result, MAX_SUMMARY_BYTES))
    for check in list_failures(result)[:MAX_ANNOTATIONS]:
        message = format_feedback(check, MAX_ANNOTATION_LENGTH)
        location = _get_location(check.failure, submission)
        _print_annotation("error", message, title=format_title(check), **location)
    _print_annotation("notice", format_score(result), title="Score")


def report_class(students: Sequence[tuple[str, Result]]) -> None:
    """Summarise `students`, as (name, result) pairs, and warn of results that need review."""
    _append_summary(render_class_markdown(students, MAX_SUMMARY_BYTES))
    flagged = [(name, " ".join(result.attention)) for name, result in students if result.attention]
    for name, reason in flagged[:MAX_ANNOTATIONS]:
        _print_annotation("warning", truncate(reason, MAX_ANNOTATION_LENGTH), title=name)


def _get_location(failure: Failure | None, submission: Path) -> dict[str, str]:
    """Return the annotation's file and line, if `failure` is in a file of the repository."""
    if failure is None or not failure.file:
        return {}
    path = (submission / failure.file if submission.is_dir() else submission).resolve()
    repository = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    if not (path.is_file() and path.is_relative_to(repository)):
        return {}
    location = {"file": path.relative_to(repository).as_posix()}
    return {**location, "line": str(failure.line)} if failure.line else location


def _print_annotation(level: str, message: str, **properties: str) -> None:
    fields = ",".join(
        f"{key}={_escape_data(value).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    # The runner reads both streams, and standard output may contain JSON.
    print(f"::{level} {fields}::{_escape_data(message)}", file=sys.stderr)


def _escape_data(text: str) -> str:
    return escape_control_characters(text).replace("%", "%25").replace("\n", "%0A")


def _append_summary(content: bytes) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "ab") as summary:
            summary.write(content)
