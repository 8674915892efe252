"""`grader export`: filling a Canvas, Moodle, Blackboard or Brightspace grade sheet."""

from collections.abc import Sequence
from pathlib import Path

from grader.classroom.gradebook.term import (
    TermAssignment,
    TermGrade,
    join_assignments,
    load_assignments,
)
from grader.classroom.lms.grade_sheets import find_grade_column, find_maximum, read_grade_sheet
from grader.classroom.rosters.roster import RosterEntry, RosterSheet
from grader.classroom.rosters.students import Student, match_students
from grader.classroom.rosters.teams import match_roster
from grader.classroom.sheets.values import format_number, parse_points, try_parse
from grader.classroom.storage.exports import require_exportable, write_export
from grader.classroom.storage.store import Store
from grader.classroom.summary import Summary
from grader.errors import GraderError
from grader.model.course import Course
from grader.util.text import format_count

_EXCUSED = ("ex", "excused", "exempt")
_NOT_ASSIGNED = "n/a"  # Canvas writes it where the assignment is not for that student.


def export_grades(
    directories: Sequence[Path],
    course: Course,
    path: Path,
    out: Path,
    columns: Sequence[str] = (),
    scale: bool | None = None,
) -> Summary:
    """Copy the sheet at `path` to `out`, with the final grades in the output `directories`.

    `columns` is empty, or names a column for each directory. `scale` selects whether scores are
    converted to a column's maximum; if it is None, a different maximum raises GraderError.
    """
    stores, summary = [Store(directory) for directory in directories], Summary()
    if out.exists() and out.samefile(path):
        raise GraderError(f"--out {out} is the input sheet itself. Pass another path.")
    require_exportable(out, stores, course)
    if columns and len(columns) != len(directories):
        raise GraderError(f"Pass --column once for each of the {len(directories)} DIRs, in order.")
    assignments = load_assignments(directories, course, summary)
    if course.settings.gradebook.slip_days:
        join_assignments(assignments, course)
    from_moodle = any(student.lms == "Moodle" for a in assignments for student in a.grades)
    sheet = read_grade_sheet(path, from_moodle=from_moodle)
    filler = _SheetFiller(sheet, summary, scale, is_labelled=len(assignments) > 1)
    lines = [reminder for assignment in assignments for reminder in assignment.reminders]
    owners: dict[int, str] = {}
    for index, assignment in enumerate(assignments):
        # An English Moodle worksheet has one column for grades, whatever the assignment's title.
        default = None if sheet.lms == "Moodle" else assignment.column
        column_index = find_grade_column(
            sheet, columns[index] if columns else default, assignment.name
        )
        title = sheet.titles[column_index]
        if (owner := owners.setdefault(column_index, assignment.name)) != assignment.name:
            raise GraderError(f"{owner} and {assignment.name} would both fill {title!r} of {path}.")
        count = filler.fill_column(assignment, column_index)
        lines.append(f"Put {format_count(count, 'grade')} under {title!r}.")
    write_export(out, stores, sheet.fill_cells(filler.scores, out.suffix))
    summary.headline = "\n".join(lines) + f" Upload {out}."
    return summary


class _SheetFiller:
    def __init__(
        self, sheet: RosterSheet, summary: Summary, scale: bool | None, *, is_labelled: bool
    ) -> None:
        self.scores: dict[tuple[int, int], float] = {}  # By line number and column index.
        self._sheet, self._rows = sheet, sheet.read_entries()
        self._summary, self._scale, self._is_labelled = summary, scale, is_labelled

    def fill_column(self, assignment: TermAssignment, column_index: int) -> int:
        """Add the scores of `assignment` at `column_index`, and return how many there are."""
        matched = self._match_rows(assignment)
        maximum, initial_count = find_maximum(self._sheet, column_index), len(self.scores)
        suffix = f" ({assignment.name})" if self._is_labelled else ""
        add_entry = self._summary.add_entry
        for index, (row, listed) in enumerate(self._rows):
            label, cell = (listed.student.name or listed.student.key) + suffix, row[column_index]
            if index not in matched:
                add_entry("Unchanged: no submission matches this row, or several do", label)
                continue
            grade, previous = assignment.grades[matched[index]], try_parse(parse_points, cell)
            if cell.casefold() in _EXCUSED:
                add_entry("Unchanged: excused", label)
            elif cell.casefold() == _NOT_ASSIGNED:
                add_entry("Unchanged: not assigned to this student", label)
            elif grade.score is None or not grade.is_settled:
                add_entry(
                    "Unchanged: the grade needs review", label, " ".join(grade.review_reasons)
                )
            elif _is_unaccepted_draft(listed, grade):
                add_entry("Unchanged: a draft. Grade with this sheet as --roster", label)
            elif grade.status == "missing" and previous is not None:
                add_entry("Unchanged: no submission, but the sheet has a grade", label)
            else:
                score = grade.score * _compute_scale_factor(grade.max_score, maximum, self._scale)
                self.scores[row.line_number, column_index] = score
                if grade.status == "missing":
                    add_entry("No submission", label, format_number(score, 2))
                if grade.slip_days:
                    add_entry("Slip days used", label, str(grade.slip_days))
                if previous not in (None, round(score, 2)):
                    add_entry("Replaced", label, f"{cell} -> {format_number(score, 2)}")
                if maximum is not None and round(score, 2) > maximum:
                    add_entry("Above the column's maximum, which the LMS may refuse", label)
        for key in sorted(s.key for s in assignment.grades.keys() - set(matched.values())):
            add_entry("Graded, but not matched to a row of the sheet", key + suffix)
        return len(self.scores) - initial_count

    def _match_rows(self, assignment: TermAssignment) -> dict[int, Student]:
        entries, students = [entry for _, entry in self._rows], list(assignment.grades)
        if self._sheet.lms == "Moodle" and not assignment.has_teams:
            match = match_roster(entries, students)  # The worksheet may be the first to name teams.
            matched = match.own | {
                index: submissions[0]
                for index, entry in enumerate(entries)
                if len(submissions := match.by_team.get(entry.team or "", [])) == 1
            }
        else:
            matched = match_students([entry.student for entry in entries], students)
        if not matched:
            raise GraderError(
                f"No row of {self._sheet.path} matches a student in {assignment.store.root}. "
                "Download the sheet with names and usernames, or grade with such a --roster."
            )
        return matched


def _is_unaccepted_draft(listed: RosterEntry, grade: TermGrade) -> bool:
    total = grade.total
    return listed.is_draft and not (total and (total.is_reviewed or total.final_score is not None))


def _compute_scale_factor(max_score: float, maximum: float | None, scale: bool | None) -> float:
    if scale is False or (maximum is None and not scale) or maximum == round(max_score, 2):
        return 1
    if maximum is None:
        raise GraderError("--scale needs a sheet that states the column's points.")
    if not max_score:  # Nobody has been graded, so the score is a final_score.
        return 1
    if scale is None:
        raise GraderError(
            f"The work is out of {max_score:g} points and the column out of {maximum:g}. "
            "Pass --scale to convert the scores, or --no-scale to keep them."
        )
    return maximum / max_score
