"""Class-wide statistics, accumulated one grade at a time."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.classroom.gradebook.grades import Grade
from grader.model.result import CheckResult
from grader.reporting.repairs import summarize_repair
from grader.util.files import compute_digest

_BIN_COUNT = 10


class StudentRow(NamedTuple):
    """A student's row in the class report."""

    stem: str
    label: str
    status: str
    score: float | None
    max_score: float
    review_reasons: list[str]


@dataclass
class CheckStatistics:
    """The status counts of one check."""

    check: CheckResult  # From any student. Only the fields that are equal for all are used.
    statuses: Counter[str] = field(default_factory=Counter)


@dataclass(slots=True)
class FailureGroup:
    """Students with the same known mistake, the same repair, or identical failures."""

    exercise: str
    function: str
    mistake: str | None
    change: str  # What the repairs of all members have in common, if they are grouped by that.
    example: CheckResult
    members: list[StudentRow] = field(default_factory=list)


class ClassStatistics:
    """The score distribution, pass rates and failure groups of a class."""

    def __init__(self) -> None:
        self.students: list[StudentRow] = []
        self.checks: dict[str, dict[str, CheckStatistics]] = {}  # By exercise and check name.
        self.percents: list[float] = []  # Of students who have a submission and a score.
        self.missing_count = 0
        self._groups: dict[str, FailureGroup] = {}

    def add_grade(self, grade: Grade) -> StudentRow:
        """Include `grade` in the statistics, and return its row."""
        key, name, reasons = grade.student.key, grade.student.name, grade.review_reasons
        label = f"{name} ({key})" if name and name != key else key
        row = StudentRow(grade.stem, label, grade.status, grade.score, grade.max_score, reasons)
        self.students.append(row)
        if grade.score is None or not grade.source:
            self.missing_count += grade.score is not None
            return row
        self.percents.append(100 * grade.score / grade.max_score if grade.max_score else 100)
        for check in grade.result.checks:
            by_name = self.checks.setdefault(check.exercise, {})
            by_name.setdefault(check.name, CheckStatistics(check)).statuses[check.status] += 1
        for (exercise, function), checks in group_root_failures(grade.result.checks).items():
            mistake, change = checks[0].mistake, summarize_repair(checks[0].repair or "")
            behaviours = [f"{check.name} {check.behaviour}" for check in checks]
            signature = [mistake or change] if mistake or change else behaviours
            key = compute_digest(exercise, function, *signature)
            group = self._groups.setdefault(
                key, FailureGroup(exercise, function, mistake, change, checks[0])
            )
            group.members.append(row)
        return row

    def list_groups(self, *, diagnosed: bool) -> list[FailureGroup]:
        """Return the groups with (`diagnosed`) or without a known mistake, largest first."""
        groups = (group for group in self._groups.values() if bool(group.mistake) == diagnosed)
        return sorted(groups, key=lambda group: -len(group.members))

    def compute_histogram(self) -> list[int]:
        """Return the student count per 10% of the points. The last bin includes 100% and above."""
        bins = Counter(min(int(p * _BIN_COUNT / 100 + 1e-9), _BIN_COUNT - 1) for p in self.percents)
        return [bins[index] for index in range(_BIN_COUNT)]


def group_root_failures(checks: list[CheckResult]) -> dict[tuple[str, str], list[CheckResult]]:
    """Group failed `checks` by exercise and function, except those caused by a failing helper."""
    failures: dict[tuple[str, str], list[CheckResult]] = {}
    for check in checks:
        if check.is_root_failure and check.behaviour:
            failures.setdefault((check.exercise, check.function), []).append(check)
    return failures
