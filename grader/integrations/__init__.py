"""Results and set-up files for CI services and grading hosts."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from grader.model.result import CheckResult, Result
from grader.util.files import write_atomically
lazy from grader.integrations.github import report_class, report_run
lazy from grader.reporting.junit import render_class_junit, render_junit


def publish_run(result: Result, submission: Path, junit_path: Path | None) -> None:
    """Write `result` to `junit_path`, if given, and annotate `submission` on GitHub Actions."""
    result = result.redact()
    if junit_path:
        write_atomically(junit_path, render_junit(result))
    if _is_github_actions():
        report_run(result, submission)


def publish_class(students: Iterable[tuple[str, Result]], junit_path: Path | None) -> None:
    """Write `students`, as (unique name, result) pairs, to `junit_path` and to GitHub Actions."""
    if not (junit_path or _is_github_actions()):
        return
    results = []
    interned: dict[bytes, CheckResult] = {}  # Equal verdicts share memory.
    for name, result in students:
        public = result.redact()
        public.checks = [interned.setdefault(msgspec.json.encode(c), c) for c in public.checks]
        results.append((name, public))
    if junit_path:
        write_atomically(junit_path, render_class_junit(results))
    if _is_github_actions():
        report_class(results)


def _is_github_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"
