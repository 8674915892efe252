"""The result of grading one submission, from which every report is rendered."""

import copy
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

FORMAT = 1

WRONG_RESULT_SUMMARY = "The result is wrong."  # A summary that adds nothing to the values below it.

Points = int | float  # An int stays an int when it is decoded and encoded again.
Status = Literal["passed", "failed", "error", "timeout", "todo"]


class Failure(Struct, kw_only=True, omit_defaults=True):
    """The evidence for one failed case. Any text may come from a student: escape it."""

    summary: str
    call: str = ""
    expected: str = ""
    actual: str = ""
    difference: str = ""
    file: str = ""
    line: int = 0  # In `file`; 0 where unknown, and in notebooks.
    where: str = ""  # The student's source line, with its location.
    output: str = ""
    callers: str = ""  # The student's lines that led to `where`, outermost first.
    values: str = ""  # The variables on that line.
    input: str = ""  # The standard input and the files of a program.

    def get_rows(self) -> list[tuple[str, str]]:
        """Return the non-empty (label, text) pairs that follow the summary, in reading order."""
        parts = {
            "call": self.call,
            "input": self.input,
            "expected": self.expected,
            "actual" if self.expected else "returned": self.actual,
            "differs": self.difference,
            "via": self.callers,
            "at": self.where,
            "values": self.values,
            "printed": self.output,
        }
        return [(label, text) for label, text in parts.items() if text]

    def format_text(self) -> str:
        """Return the summary and the rows as plain text."""
        return "\n".join([self.summary, *(f"{label}: {text}" for label, text in self.get_rows())])


class SuspectLine(Struct, omit_defaults=True):
    """A line of the student's code that probably causes a failure."""

    file: str
    line: int  # In a notebook, within the cell.
    cell: str = ""  # In a notebook, the location of the cell.


class CheckResult(Struct, kw_only=True):
    exercise: str
    name: str
    status: Status
    score: Points
    max_score: Points
    message: str = ""  # `failure` as plain text.
    diagnosis: str | None = None
    title: str = ""  # The check's docstring.
    function: str = ""  # The graded name that the check is about.
    hidden: bool = False
    mistake: str | None = None  # The known mistake that `diagnosis` is the hint of.
    fix_first: str | None = None  # A failing helper that `function` uses.
    unwritten: str | None = None  # For `todo`: the function, method or variable still unwritten.
    behaviour: str | None = None  # Equal for students who fail this check in the same way.
    failure: Failure | None = None  # From public cases only.
    private_failure: Failure | None = None  # For the instructor only.
    suspect_lines: list[SuspectLine] = []  # At most three.
    suspect_advice: list[str] = []  # For each suspect line, where it is and the kind of change.
    # For the instructor only: a diff that passes the public checks. "" if a search found none.
    repair: str | None = None
    figures: list[str] = []  # What the student's code drew on a public case, as base64 PNG files.
    follow_through: list[str] = []  # It passed only with the reference's version of these helpers.

    @property
    def is_root_failure(self) -> bool:
        """Whether it fails through written code, and not through a failing helper."""
        return self.status not in ("passed", "todo") and not self.fix_first


class Result(Struct, kw_only=True):
    format: int = FORMAT
    score: Points
    max_score: Points
    checks: list[CheckResult]
    hidden_points: Points = 0  # Points of hidden checks that this run did not include.
    notes: list[str] = []  # What the loader skipped, chose or found.
    attention: list[str] = []  # Reasons to review this score.
    # Failing checks of functions that were not selected, but that a failing selected one uses.
    helper_checks: list[CheckResult] = []  # They are not part of the score.

    @property
    def percent(self) -> float:
        return 100 * self.score / self.max_score if self.max_score else 100.0

    def group_by_exercise(self) -> dict[str, list[CheckResult]]:
        """Return the checks by exercise name."""
        groups: dict[str, list[CheckResult]] = {}
        for check in self.checks:
            groups.setdefault(check.exercise, []).append(check)
        return groups

    def replace_checks(self, replacements: list[CheckResult]) -> None:
        """Replace each check that has the exercise and name of one of `replacements`."""
        by_name = {(check.exercise, check.name): check for check in replacements}
        self.checks = [by_name.get((check.exercise, check.name), check) for check in self.checks]

    def find_next_to_fix(self) -> CheckResult | None:
        """Return the first failure that depends on no other, else the first check still to do."""
        remaining = [c for c in self.helper_checks + self.checks if c.status != "passed"]
        return min(
            remaining,
            key=lambda check: (check.fix_first is not None, check.status == "todo"),
            default=None,
        )

    def redact(self) -> Result:
        """Return a copy without repairs, and without data from private cases or hidden checks."""

        def redact_checks(checks: list[CheckResult]) -> list[CheckResult]:
            return [
                copy.replace(check, private_failure=None, behaviour=None, repair=None)
                for check in checks
            ]

        helper_checks = redact_checks(self.helper_checks)
        return copy.replace(self, checks=redact_checks(self.checks), helper_checks=helper_checks)


def sum_points(points: Iterable[float]) -> float:
    """Return the sum of `points`, rounded to 6 decimals, as an int if it is whole."""
    total = round(sum(points), 6)
    return int(total) if total == int(total) else total
