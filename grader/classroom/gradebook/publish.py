"""Writing derived files: grades.csv, the totals, and each student's result and feedback."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from grader.classroom.gradebook.changes import list_changes
from grader.classroom.gradebook.grades import (
    Grade,
    Gradebook,
    compute_inputs_digest,
    load_finished_manifest,
)
from grader.classroom.gradebook.marks import list_unmarked
from grader.classroom.sheets.sheet import write_sheet
from grader.classroom.sheets.values import CellValue, format_number
from grader.classroom.storage.formats import Manifest, Totals
from grader.classroom.storage.migration import migrate_directory
from grader.classroom.storage.store import Store
from grader.classroom.summary import Summary
from grader.errors import GraderError
from grader.model.course import Course
from grader.model.result import Result
from grader.util.files import compute_digest, write_atomically
from grader.util.text import escape_control_characters, format_count
lazy from grader.reporting.html import render_page
lazy from grader.reporting.terminal import render_text

_LEADING = ("student", "name", "score", "max_score", "status")
_TRAILING = ("raw_score", "penalty", "adjustment", "days_late", "submitted", "ids")
_ATTEMPT_COLUMNS = ("student", "attempt", "counts", "submitted", "source", "archive")
_TEXT_COLUMNS = ("comment", "attention")


@contextmanager
def open_gradebook(
    directory: Path, course: Course, summary: Summary, label: str = ""
) -> Iterator[Gradebook]:
    """Lock the output `directory` of `course`, update its derived files, and yield its grades.

    Changed scores are listed in `summary`, under the assignment's `label`.
    """
    store = Store(directory)
    load_finished_manifest(store, course)  # Locking would create files in any other directory.
    with store.lock():
        migrate_directory(store, course)
        gradebook = Gradebook(directory, course)
        if store.load_totals().inputs_digest != gradebook.inputs_digest:
            publish_grades(gradebook, summary, label=label)
        if _has_own_policy(gradebook.manifest, course):
            heading = "Keeps the late policy that it was graded with; `grader grade` applies [late]"
            summary.add_entry(heading, str(directory))
        yield gradebook


def load_current_totals(
    directory: Path, course: Course, summary: Summary, label: str = ""
) -> tuple[Manifest, Totals]:
    """Return the manifest and the grades of `directory`, updated as `open_gradebook` does.

    No student's record is read unless the sheets or the policy changed since the last command.
    """
    store = Store(directory)
    manifest, totals = load_finished_manifest(store, course), store.load_totals()
    is_stale = totals.inputs_digest != compute_inputs_digest(store, manifest, course)
    if is_stale or _has_own_policy(manifest, course):
        with open_gradebook(directory, course, summary, label) as gradebook:
            return gradebook.manifest, store.load_totals()
    return manifest, totals


def publish_grades(
    gradebook: Gradebook,
    summary: Summary,
    on_grade: Callable[[Grade], None] | None = None,
    label: str = "",
    published_digests: dict[str, str] | None = None,
) -> None:
    """Update every file derived from `gradebook`, calling `on_grade` with each grade.

    Changed scores are listed in `summary`, under the assignment's `label`. A caller that publishes
    repeatedly keeps `published_digests`, by stem, so that unchanged feedback is not rendered again.
    """
    store, manifest, marks = gradebook.store, gradebook.manifest, gradebook.marks
    totals = Totals(late=manifest.late, checks=manifest.checks, reminders=marks.get_reminders())
    totals.inputs_digest = gradebook.inputs_digest
    gradebook.bind_decisions()
    has_teams = any(entry.team for entry in manifest.entries)
    attempt_rows: list[list[CellValue]] = [[*_ATTEMPT_COLUMNS]]

    def generate_rows() -> Iterator[list[CellValue]]:
        for index, grade in enumerate(gradebook):
            if index == 0:
                yield _build_header(grade, marks.is_started) + ["team"] * has_teams
            yield _build_row(grade, marks.is_started) + [grade.team] * has_teams
            if published_digests is None:
                _publish_student(gradebook, grade)
            elif (digest := _hash_grade(grade)) != published_digests.get(grade.stem):
                _publish_student(gradebook, grade)
                published_digests[grade.stem] = digest
            attempt_rows.extend(_build_attempt_rows(store, grade))
            totals.students.append(grade.total)
            if on_grade:
                on_grade(grade)

    write_sheet(store.grades_path, generate_rows())
    write_sheet(store.attempts_path, attempt_rows)
    list_changes(store.load_totals(), totals, summary, label)
    store.save_totals(totals)
    manifest.finished = True
    store.save_manifest(manifest)


def render_feedback_page(gradebook: Gradebook, grade: Grade) -> bytes:
    """Return the page for the student of `grade`. The template receives nothing private."""
    return render_page(
        "feedback",
        course=gradebook.course.settings.title,
        assignment=gradebook.manifest.assignment,
        name=grade.student.name or grade.student.key,
        score=grade.score,
        max_score=grade.max_score,
        is_provisional=grade.status == "review",
        has_submission=bool(grade.attempts),
        breakdown=_describe_breakdown(grade),
        has_slip_days=bool(grade.penalty and gradebook.course.settings.gradebook.slip_days),
        comments=grade.comments,
        result=grade.result.redact(),
        question_scores=grade.question_scores,
    ).encode()


def require_own_grades_file(store: Store) -> None:
    """Raise GraderError if `store` has a grades.csv that no grading run wrote."""
    path = store.grades_path
    if store.manifest_path.exists() or not path.exists():
        return
    if not path.read_bytes().removeprefix(codecs.BOM_UTF8).startswith(",".join(_LEADING).encode()):
        raise GraderError(f"{path} was not written by `grader grade`. Move it, or change --out.")


def publish_result(store: Store, stem: str, result: Result | None) -> None:
    """Write the redacted `result` for `stem` in `store`, or delete the file if it is None."""
    content = msgspec.json.format(msgspec.json.encode(result.redact())) if result else None
    _sync_file(store.get_result_path(stem), content)


def _publish_student(gradebook: Gradebook, grade: Grade) -> None:
    store = gradebook.store
    publish_result(store, grade.stem, grade.result if _has_result(grade) else None)
    _sync_file(store.get_feedback_path(grade.stem), _render_feedback(grade))
    page = None if grade.score is None else render_feedback_page(gradebook, grade)
    _sync_file(store.get_page_path(grade.stem), page)


def _hash_grade(grade: Grade) -> str:
    return compute_digest(msgspec.json.encode(grade))


def _has_own_policy(manifest: Manifest, course: Course) -> bool:
    return not course.settings.assignments and course.get_late_policy() != manifest.late


def _build_attempt_rows(store: Store, grade: Grade) -> Iterator[list[CellValue]]:
    for index, attempt in enumerate(grade.attempts):
        yield [
            *(grade.student.key, index + 1, "yes" if index == grade.attempt_index else ""),
            attempt.time.isoformat(timespec="seconds") if attempt.time else "",
            attempt.source,
            store.get_attempt_path(attempt.archive_digest).relative_to(store.root).as_posix(),
        ]


def _has_result(grade: Grade) -> bool:
    return grade.score is not None and bool(grade.result.checks)


def _build_header(grade: Grade, include_marks: bool) -> list[CellValue]:
    reserved = (*_LEADING, *_TRAILING, *_TEXT_COLUMNS, "unmarked", "team")
    subscores = (f"{name} (exercise)" if name in reserved else name for name in grade.subscores)
    marks = (f"{item.question.id} (question)" for item in grade.question_scores if include_marks)
    unmarked = ["unmarked"] if grade.question_scores else []
    return [*_LEADING, *subscores, *marks, *_TRAILING, *_TEXT_COLUMNS, *unmarked]


def _build_row(grade: Grade, include_marks: bool) -> list[CellValue]:
    has_score = grade.score is not None
    days: CellValue = "LATE" if grade.days_late is None and grade.marked_late else grade.days_late
    return [
        *(grade.student.key, grade.student.name, grade.score),
        *(grade.max_score if has_score else None, grade.status),
        *(subscore.score for subscore in grade.subscores.values()),
        *(item.mark for item in grade.question_scores if include_marks),
        *((grade.raw_score, grade.penalty, grade.adjustment) if has_score else (None,) * 3),
        days,
        grade.submitted.isoformat(timespec="seconds") if grade.submitted else "",
        *map(" ".join, (grade.student.ids, grade.comments, grade.review_reasons)),
        *([" ".join(list_unmarked(grade.question_scores))] if grade.question_scores else []),
    ]


def _render_feedback(grade: Grade) -> bytes | None:
    if grade.score is None:
        return None
    score = f"Score: {format_number(grade.score)} of {format_number(grade.max_score)}"
    lines = [
        f"Feedback for {grade.student.name or grade.student.key}",
        score + (" (provisional)" if grade.status == "review" else ""),
    ]
    lines += [f"  {line}" for line in _describe_breakdown(grade)]
    lines += [f"Comment: {comment}" for comment in grade.comments]
    lines += [line for item in grade.question_scores for line in item.format_feedback()]
    if unmarked := list_unmarked(grade.question_scores):
        lines.append(f"Questions not marked yet, and so not in this score: {', '.join(unmarked)}")
    checks = render_text(grade.result.redact(), show_all=True) if _has_result(grade) else ""
    return (escape_control_characters("\n".join(lines)) + "\n\n" + checks).encode()


def _describe_breakdown(grade: Grade) -> list[str]:
    lines = []
    if grade.penalty or grade.adjustment:
        lines.append(f"{format_number(grade.raw_score)} earned")
    if grade.penalty:
        days = format_count(grade.days_late or 0, "day")
        lines.append(f"-{format_number(grade.penalty)} for being {days} late")
    if grade.adjustment:
        sign = "+" if grade.adjustment > 0 else ""
        lines.append(f"{sign}{format_number(grade.adjustment)} from your instructor")
    return lines


def _sync_file(path: Path, content: bytes | None) -> None:
    """Write only on a change, so that the modification time shows whose feedback changed."""
    if content is None:
        path.unlink(missing_ok=True)
    elif not path.exists() or path.read_bytes() != content:
        write_atomically(path, content)
