"""`grader gradebook`: one row per student, with the weighted total of the term."""

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from grader.classroom.gradebook.term import (
    TermAssignment,
    TermRow,
    join_assignments,
    load_assignments,
)
from grader.classroom.sheets.sheet import encode_sheet
from grader.classroom.sheets.values import CellValue
from grader.classroom.storage.exports import require_exportable, write_export
from grader.classroom.storage.store import Store
from grader.classroom.summary import Summary
from grader.errors import GraderError
from grader.model.course import Course
from grader.util.text import format_count

_LEADING = ("student", "name")
_TRAILING = ("total", "status", "dropped", "slip_days_used", "missing")
_TEXT_COLUMNS = ("ids", "attention")


def write_term_sheet(directories: Sequence[Path], course: Course, out: Path) -> Summary:
    """Join the output `directories` of `course`, and write the result to the sheet `out`."""
    if out.suffix.lower() not in (".csv", ".xlsx"):
        raise GraderError(f"--out {out} must end in .csv or .xlsx.")
    stores, summary = [Store(directory) for directory in directories], Summary()
    require_exportable(out, stores, course)
    order = {name: index for index, name in enumerate(course.settings.assignments)}
    assignments = load_assignments(directories, course, summary)
    assignments.sort(key=lambda assignment: order.get(assignment.name, len(order)))
    rows = join_assignments(assignments, course)
    _assign_keys(rows)
    rows.sort(key=lambda row: row.identity.key)
    drop_count = course.settings.gradebook.drop_lowest
    write_export(out, stores, encode_sheet(_build_rows(rows, assignments, drop_count), out.suffix))

    for row in rows:
        if attention := _describe_unsettled(row, assignments):
            summary.add_entry("No total until these are settled", row.identity.key, attention)
    names = [assignment.name for assignment in assignments]
    lines = [f"{a.name}: {reminder}" for a in assignments for reminder in a.reminders]
    if omitted := [name for name in order if name not in names]:
        lines.append(f"Not in the totals, as no directory was passed: {', '.join(omitted)}.")
    counts = f"{format_count(len(rows), 'student')}, {format_count(len(names), 'assignment')}"
    summary.headline = "\n".join([*lines, f"{counts}. Gradebook: {out}"])
    return summary


def _build_rows(
    rows: list[TermRow], assignments: list[TermAssignment], drop_count: int
) -> Iterator[list[CellValue]]:
    reserved, names = (*_LEADING, *_TRAILING, *_TEXT_COLUMNS), [a.name for a in assignments]
    titles = [f"{name} (assignment)" if name in reserved else name for name in names]
    yield [*_LEADING, *titles, *_TRAILING, *(f"{name} (max)" for name in names), *_TEXT_COLUMNS]
    for row in rows:
        grades = [row.grades[name] for name in names]
        statuses = {grade.status for grade in grades}
        status = next((s for s in ("ungraded", "review") if s in statuses), "graded")
        total, dropped = (
            _compute_total(row, assignments, drop_count) if status == "graded" else (None, [])
        )
        yield [
            *(row.identity.key, row.identity.name),
            *(grade.score if grade.is_settled else grade.status for grade in grades),
            *(total, status, " ".join(dropped), sum(grade.slip_days for grade in grades)),
            " ".join(name for name in names if row.grades[name].status == "missing"),
            *(assignment.max_score for assignment in assignments),
            *(" ".join(row.identity.ids), _describe_unsettled(row, assignments)),
        ]


def _compute_total(
    row: TermRow, assignments: list[TermAssignment], drop_count: int
) -> tuple[float | None, list[str]]:
    """Return the weighted mean of the percentages of `row`, and the dropped assignments."""
    shares = []
    for assignment in assignments:
        grade = row.grades[assignment.name]
        if assignment.weight and grade.max_score:
            percent = round(100 * (grade.score or 0) / grade.max_score, 9)
            shares.append((percent, assignment.weight, assignment.name))
    if not shares:
        return None, []
    shares.sort(key=lambda share: (share[0], -share[1]))  # A tie drops the larger weight.
    drop_count = min(drop_count, len(shares) - 1)
    kept = shares[drop_count:]
    total = sum(percent * weight for percent, weight, _ in kept) / sum(share[1] for share in kept)
    return round(total, 4), [name for _, _, name in shares[:drop_count]]


def _assign_keys(rows: list[TermRow]) -> None:
    """Give each of `rows` a unique key, preferring an id to a name."""
    identities = [row.identity for row in rows]
    keys = [s.ids[0] if s.ids and s.key == s.name else s.key for s in identities]
    counts = Counter(keys)
    for row, key in zip(rows, keys, strict=True):
        if not key or counts[key] > 1:
            name, total = next((name, g.total) for name, g in row.grades.items() if g.total)
            key = f"{total.student.key} ({name})"
        row.identity = copy.replace(row.identity, key=key)


def _describe_unsettled(row: TermRow, assignments: list[TermAssignment]) -> str:
    grades = ((a.name, row.grades[a.name]) for a in assignments)
    return " ".join(
        f"{name}: {' '.join(g.review_reasons)}" for name, g in grades if not g.is_settled
    )
