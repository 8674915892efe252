"""Joining the grades of several assignments by student, with slip days applied."""

import copy
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from grader.classroom.gradebook.publish import load_current_totals
from grader.classroom.rosters.students import Student, get_name_rotations, match_indexes
from grader.classroom.sheets.values import to_timestamp
from grader.classroom.storage.formats import GradeStatus, Total
from grader.classroom.storage.store import Store
from grader.classroom.summary import Summary
from grader.errors import GraderError
from grader.model.course import Course
from grader.model.late_policy import LatePolicy
from grader.model.result import sum_points


@dataclass(slots=True)
class TermGrade:
    """One student's grade on one assignment, after slip days."""

    status: GradeStatus
    score: float | None
    max_score: float
    review_reasons: list[str]
    total: Total | None = None  # As published. None if the student is not in the directory.
    slip_days: int = 0

    @property
    def is_settled(self) -> bool:
        """Whether `score` is final."""
        return self.status in ("graded", "missing")


@dataclass
class TermAssignment:
    """One output directory."""

    name: str
    store: Store
    weight: float
    column: str | None
    late: LatePolicy | None
    reminders: list[str]
    has_teams: bool
    grades: dict[Student, TermGrade]

    def __post_init__(self) -> None:
        self.max_score = max((grade.max_score for grade in self.grades.values()), default=0)


@dataclass(slots=True)
class TermRow:
    """One student. `identity` has only the identifiers that hold across assignments."""

    identity: Student
    grades: dict[str, TermGrade] = field(default_factory=dict)  # By assignment name.


def load_assignments(
    directories: Sequence[Path], course: Course, summary: Summary
) -> list[TermAssignment]:
    """Return the current grades in `directories`, listing any changed scores in `summary`."""
    assignments: dict[str, TermAssignment] = {}
    for directory in directories:
        label = str(directory) if len(directories) > 1 else ""
        manifest, totals = load_current_totals(directory, course, summary, label)
        name = manifest.assignment or directory.resolve().name
        if name in assignments:
            other = assignments[name].store.root
            raise GraderError(f"{other} and {directory} are both {name}. Pass only one of them.")
        settings = course.settings.assignments.get(manifest.assignment or "")
        assignments[name] = TermAssignment(
            name=name,
            store=Store(directory),
            weight=settings.weight if settings else 1,
            column=settings.column if settings else None,
            late=totals.late,
            reminders=totals.reminders,
            has_teams=any(entry.team for entry in manifest.entries),
            grades={
                t.student: TermGrade(t.status, t.score, t.max_score, t.review_reasons, t)
                for t in totals.students
            },
        )
    return list(assignments.values())


def join_assignments(assignments: list[TermAssignment], course: Course) -> list[TermRow]:
    """Return a row per student, with a grade for each of `assignments`.

    This spends the slip days of `course`, which changes the grades in `assignments`.
    """
    rows: list[TermRow] = []
    for assignment in assignments:
        identities = [_get_lasting_identity(student) for student in assignment.grades]
        pairs = match_indexes(identities, [row.identity for row in rows])
        for index, grade in enumerate(assignment.grades.values()):
            identity = identities[index]
            if index in pairs and not _have_conflicting_ids(identity, rows[pairs[index]].identity):
                row = rows[pairs[index]]
                row.identity = _merge_identities(row.identity, identity)
            else:
                rows.append(row := TermRow(identity))
            row.grades[assignment.name] = grade
    _fill_absent_grades(rows, assignments)
    if budget := course.settings.gradebook.slip_days:
        dated = sorted((a for a in assignments if a.late), key=lambda a: _get_due(a.late))
        names = {assignment.name for assignment in assignments}
        policies = {name: course.get_late_policy(name) for name in course.settings.assignments}
        omitted = {name: _get_due(p) for name, p in policies.items() if p and name not in names}
        for row in rows:
            _spend_slip_days(row, dated, budget, omitted)
    return rows


def _get_due(policy: LatePolicy | None) -> float:
    return to_timestamp(policy.due if policy else None)


def _get_lasting_identity(student: Student) -> Student:
    """Return `student` without Moodle's participant number, and with the key among the ids."""
    if student.lms == "Moodle" and student.lms_id and student.key.endswith(student.lms_id):
        return Student(student.name, student.name, ids=student.ids)
    ids = student.ids if student.key == student.name else (*student.ids, student.key)
    identity = copy.replace(student, ids=tuple(dict.fromkeys(ids)))
    return copy.replace(identity, lms="", lms_id="") if student.lms == "Moodle" else identity


def _have_conflicting_ids(first: Student, second: Student) -> bool:
    """Return whether two students with one name are known to be different people."""
    if first.lms_id and (first.lms, first.lms_id) == (second.lms, second.lms_id):
        return False
    ids, other_ids = ({text.casefold().lstrip("0") for text in s.ids} for s in (first, second))
    return not ids & other_ids and any(
        any(map(is_kind, ids)) and any(map(is_kind, other_ids))
        for is_kind in (lambda text: "@" in text, str.isdecimal)
    )


def _merge_identities(old: Student, new: Student) -> Student:
    if old == new:
        return old
    base = old if old.lms_id else new
    ids = tuple(dict.fromkeys(old.ids + new.ids))
    return copy.replace(base, key=old.key, name=old.name or new.name, ids=ids)


def _fill_absent_grades(rows: list[TermRow], assignments: list[TermAssignment]) -> None:
    """Add a 0 where a student is absent, or `review` if their work may be in another row."""
    labels = [get_name_rotations(row.identity.name or row.identity.key) or {""} for row in rows]
    presences: dict[str, set[frozenset[str]]] = {}  # The assignments of each row, by name label.
    for row, row_labels in zip(rows, labels, strict=True):
        for label in row_labels:
            presences.setdefault(label, set()).add(frozenset(row.grades))
    unrelated = _find_unrelated_assignments(rows, assignments)
    for row, row_labels in zip(rows, labels, strict=True):
        present = frozenset(row.grades)
        if len(present) == len(assignments):
            continue
        namesakes = (other for label in row_labels for other in presences[label])
        ambiguous = {name for other in namesakes if not other & present for name in other}
        for assignment in (a for a in assignments if a.name not in present):
            reasons = []
            if assignment.name in ambiguous:
                reasons.append("Another row has this name, and may be the same student.")
            elif assignment.name in unrelated:
                reasons.append("Most of its names match nobody in the other assignments.")
            reasons = [f"{text} Grade with a --roster that has ids and teams." for text in reasons]
            status: GradeStatus = "review" if reasons else "missing"
            row.grades[assignment.name] = TermGrade(status, 0, assignment.max_score, reasons)


def _find_unrelated_assignments(rows: list[TermRow], assignments: list[TermAssignment]) -> set[str]:
    """Return the assignments whose names are teams, anonymous, or ids of another kind."""
    unmatched_counts = Counter(name for row in rows if len(row.grades) == 1 for name in row.grades)
    names = set()
    for assignment in assignments:
        count, total_count = unmatched_counts[assignment.name], len(assignment.grades)
        may_be_teams = any(student.lms in ("Moodle", "Canvas") for student in assignment.grades)
        if count == total_count > 1 or (may_be_teams and 2 * count > total_count):
            names.add(assignment.name)
    return names


def _spend_slip_days(
    row: TermRow, assignments: list[TermAssignment], budget: int, omitted: dict[str, float]
) -> None:
    """Cancel up to `budget` days late of `row`, in the order of `assignments`.

    `omitted` has the deadlines of the course's other assignments, whose use of days is unknown.
    """
    open_name = ""  # An earlier assignment on which the number of days late is not settled.
    for assignment in assignments:
        grade, policy = row.grades[assignment.name], assignment.late
        total = grade.total
        if total is None or total.is_lateness_open:
            open_name = open_name or ("" if grade.is_settled else assignment.name)
        if not (total and policy and budget and total.days_late) or total.final_score is not None:
            continue
        if not policy.compute_percent(total.days_late):
            continue
        grade.slip_days = min(budget, total.days_late)
        budget -= grade.slip_days
        if grade.score is None:
            continue
        percent = policy.compute_percent(total.days_late - grade.slip_days)
        penalty = sum_points([total.raw_score * percent / 100])
        grade.score = max(0, sum_points([total.raw_score, -penalty, total.points]))
        earlier = [name for name, due in omitted.items() if due < _get_due(policy)]
        if earlier or open_name not in ("", assignment.name):
            cause = (
                f"{earlier[0]}. Pass its directory too" if earlier else f"lateness in {open_name}"
            )
            grade.status = "review"
            grade.review_reasons = [*grade.review_reasons, f"Slip days depend on {cause}."]
