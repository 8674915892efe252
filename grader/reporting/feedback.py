"""The feedback model: what is shown about a result. Renderers decide only how it looks.

Any text in it may come from a student, so every renderer escapes it.
"""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from grader.model.result import WRONG_RESULT_SUMMARY, CheckResult, Result, sum_points
from grader.util.text import format_count


class Feedback(Struct):
    """What is shown for one check, in reading order. Empty fields are omitted."""

    summary: str = ""
    rows: Sequence[tuple[str, str]] = ()  # Labelled values and code.
    dependency: str = ""  # Names the failing function to fix first.
    hint: str = ""
    suspects: Sequence[str] = ()  # Each names a line and the kind of change that it needs.


class Guide(Struct):
    """Where a student who works in a course directory finds things."""

    paths: dict[str, str] = {}  # A file of the submission -> its path from the current directory.
    lessons: dict[str, str] = {}  # By exercise.
    unanswered: list[str] = []  # The ids of written questions.
    answers_path: str = ""


class CheckGroup:
    """The checks of one exercise or function, with their totals."""

    def __init__(self, checks: Sequence[CheckResult], name: str = "") -> None:
        self.name, self.checks = name, checks
        self.score = sum_points(check.score for check in checks)
        self.max_score = sum_points(check.max_score for check in checks)
        self.remaining = [check for check in checks if check.status != "passed"]
        self.failing = [check for check in self.remaining if check.status != "todo"]
        self.todo_count = len(self.remaining) - len(self.failing)
        self.is_unstarted = self.todo_count == len(checks)


def build_feedback(
    check: CheckResult, detail: Literal["compact", "normal", "standalone"] = "normal"
) -> Feedback:
    """Return what is shown for `check`, which never includes its private failure.

    Args:
        check: The check to explain.
        detail: "compact" omits a summary that adds nothing to the values. "standalone" is for a
            message that is read without the other checks: it has the values in `summary`, even
            if another function has to be fixed first.
    """
    if check.status == "passed":
        return Feedback()
    feedback = Feedback(hint=check.diagnosis or "", suspects=tuple(check.suspect_advice))
    if check.fix_first:
        reason = f"{check.function} uses" if detail == "standalone" else "this depends on"
        feedback.dependency = f"Fix {check.fix_first} first: {reason} it."
    if detail == "standalone":
        feedback.summary = check.message or ("To do." if check.status == "todo" else "Not passed.")
    elif check.failure and not check.fix_first:
        feedback.rows = check.failure.get_rows()
        if detail == "normal" or check.failure.summary != WRONG_RESULT_SUMMARY:
            feedback.summary = check.failure.summary
    return feedback


def group_checks(
    result: Result, key: str = "exercise", *, include_helpers: bool = False
) -> list[CheckGroup]:
    """Group the checks of `result` by the attribute `key`, in order of first appearance."""
    groups: dict[str, list[CheckResult]] = {}
    for check in result.helper_checks * include_helpers + result.checks:
        groups.setdefault(getattr(check, key), []).append(check)
    return [CheckGroup(checks, name) for name, checks in groups.items()]


def list_failures(result: Result) -> list[CheckResult]:
    """Return the failing checks of `result`, with those that depend on another failure last."""
    return sorted(CheckGroup(result.checks).failing, key=lambda check: bool(check.fix_first))


def describe_hidden_points(result: Result) -> str:
    """Return a sentence about the hidden checks that `result` lacks, or "" if there are none."""
    points = format_count(result.hidden_points, "more point")
    return f"Hidden checks are worth {points}." if result.hidden_points else ""
