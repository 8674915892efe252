"""Deciding which assignment an output directory is for, and refusing another one's download."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from grader.analysis.drafts import Draft
from grader.classroom.lms.downloads import Download
from grader.classroom.lms.layouts import parse_assignment_id
from grader.classroom.storage.formats import Manifest, StudentRecord
from grader.classroom.storage.store import Store
from grader.errors import GraderError, SubmissionError
from grader.model.course import Course
from grader.model.late_policy import LatePolicy
from grader.testing.recordings import load_graded_names
from grader.testing.submissions import assemble_submission

_SAMPLE_SIZE = 15  # Submissions whose code is read to identify a download.


@dataclass(frozen=True)
class Scope:
    """What one run grades."""

    assignment: str | None
    exercises: list[str]  # All that count in the output directory.
    selected: list[str]  # Those that this run grades.
    late: LatePolicy | None
    is_confirmed: bool  # The options name what the directory already has.


def resolve_scope(
    course: Course, store: Store, previous: Manifest, assignment: str | None, only: Sequence[str]
) -> Scope:
    """Combine the options `assignment` and `only` with what `store` remembers in `previous`."""
    remembered = [name for name in course.exercises if name in previous.checks]
    if assignment:
        exercises = course.select_assignment(assignment)
        is_disjoint = remembered and not set(remembered) & set(exercises)
        if previous.assignment not in (None, assignment) or is_disjoint:
            owner = previous.assignment or ", ".join(remembered)
            raise GraderError(
                f"{store.root} has the grades of {owner}, not {assignment}. Pass another --out."
            )
    elif not previous.checks:
        assignment = course.infer_assignment(only)
    is_confirmed = assignment == previous.assignment if assignment else bool(only)
    is_confirmed = is_confirmed and (bool(assignment) or set(only) <= set(remembered))
    name = assignment or previous.assignment
    if name and name in course.settings.assignments:
        selected = course.select_assignment(name, only)
        late = course.get_late_policy(name)
        return Scope(name, course.select_assignment(name), selected, late, is_confirmed)
    selected = course.select_exercises(only or remembered)
    late = course.get_late_policy()
    if name or (course.settings.assignments and previous.checks):
        late = previous.late  # `[late]` no longer describes this directory.
    return Scope(
        name, course.select_exercises([*remembered, *selected]), selected, late, is_confirmed
    )


def require_same_assignment(
    course: Course, store: Store, previous: Manifest, scope: Scope, download: Download
) -> None:
    """Raise GraderError if `download` is for another assignment than `scope` and `store` are."""
    records: dict[str, StudentRecord] = {}
    for entry in previous.entries:
        record = store.load_record(entry.stem) if len(records) < _SAMPLE_SIZE else None
        if record and record.attempt:
            records[entry.student.key] = record
    evidence = _compare_lms_ids(previous, records, download) or _compare_work(
        course, store, previous, scope, download, records
    )
    if evidence:
        owner = scope.assignment or ", ".join(previous.checks)
        raise GraderError(
            f"The download seems to be for another assignment than {store.root}, which is for "
            f"{owner}: {evidence}. Nothing was changed. Pass another --out or --assignment. "
            "To grade some students here regardless, name each with --student."
        )


def _compare_lms_ids(
    previous: Manifest, records: dict[str, StudentRecord], download: Download
) -> str:
    attempts = [history.latest for history in download.histories.values()]
    old_ids = {parse_assignment_id(r.student, r.source) for r in records.values()} - {""}
    new_ids = {parse_assignment_id(a.student, a.source) for a in attempts} - {""}
    if len(old_ids) == len(new_ids) == 1 and old_ids != new_ids:
        old, new = sorted([*old_ids, *new_ids], key=len)
        # Without receipts, a part of the username can be taken for a part of the title.
        if not (old.endswith("_") and new.startswith(old)):
            return f"its entries name {min(new_ids)!r} in place of {min(old_ids)!r}"
    # Moodle gives each student a new number in each assignment.
    keys = {entry.student.key for entry in previous.entries}
    names = {r.student.name for r in records.values() if r.student.lms == "Moodle"}
    keys |= {key for entry in previous.entries for key in entry.team_keys}
    numbers = {entry.student.lms_id for entry in previous.entries}
    students = [
        a.student for a in attempts if a.student.lms == "Moodle" and a.student.name in names
    ]
    renumbered = [s for s in students if s.key not in keys and s.lms_id not in numbers]
    if len({student.name for student in renumbered}) > 1 and len(renumbered) == len(students):
        return f"Moodle's participant numbers differ, as in {renumbered[0].key}"
    return ""


def _compare_work(
    course: Course,
    store: Store,
    previous: Manifest,
    scope: Scope,
    download: Download,
    records: dict[str, StudentRecord],
) -> str:
    """Describe the work on other exercises that most of a sample of `download` has, if it does."""
    if not (records or scope.assignment):
        return ""
    graded_names = load_graded_names(course)
    stored = {
        key: _find_started_exercises(store.load_attempt(record.attempt), graded_names)
        for key, record in records.items()
        if record.attempt and store.get_attempt_path(record.attempt.digest).exists()
    }
    own = set(previous.checks if records and not previous.assignment else scope.exercises)
    # A directory that was graded on the whole course is identified by the work in it.
    expected = own if previous.assignment else (own & set().union(*stored.values()) or own)
    keys = sorted(download.histories, key=lambda key: key not in stored)[:_SAMPLE_SIZE]
    foreign: Counter[str] = Counter()
    started_count = replaced_count = extended_count = 0
    for key in keys:
        with contextlib.suppress(SubmissionError):
            files = download.histories[key].latest.read_files([])
            started = _find_started_exercises(files, graded_names)
            added = started - own - stored.get(key, started)
            is_replaced = bool(started) and not started & expected and started != stored.get(key)
            started_count += bool(started)
            replaced_count += is_replaced
            # A later assignment's submission may still contain the earlier work.
            extended_count += bool(added) and not is_replaced
            foreign.update(started if is_replaced else added)
    if scope.is_confirmed or started_count < 2:
        extended_count = 0
    is_plausible = own == set(course.exercises) and len(stored.keys() & keys) == 0
    if 2 * (replaced_count + extended_count) <= started_count or is_plausible:
        return ""
    names = ", ".join(name for name, _ in foreign.most_common(3))
    if 2 * replaced_count > started_count:
        return f"most of it is work on {names}"
    options = f"--assignment {scope.assignment}" if previous.assignment else f"--only {min(own)}"
    return f"most submissions now also have work on {names} (if that is expected, pass {options})"


def _find_started_exercises(
    files: dict[str, bytes], graded_names: dict[str, list[str]]
) -> set[str]:
    submission = assemble_submission(files, graded_names)
    return {
        exercise
        for exercise, file in submission.exercises.items()
        if Draft(submission.programs[file]).count_written(graded_names[exercise])
    }
