"""The overview, the review queue, and the page of each student."""

import contextlib
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from flask import Blueprint, abort, redirect, request, send_file, url_for
from flask.typing import ResponseReturnValue

from grader.classroom.gradebook.grades import Grade
from grader.classroom.reports.class_statistics import ClassStatistics
from grader.classroom.storage.formats import Total
from grader.errors import GraderError, SubmissionError
from grader.marking.actions import ConflictError
from grader.marking.reviews import hash_decisions, list_causes, needs_decision, save_decision
from grader.marking.selection import QuestionView
from grader.marking.web import find_student_key, get_workspace, render_page
from grader.model.late_policy import Extension
from grader.submission.programs import CODE_SUFFIXES, read_program

blueprint = Blueprint("students", __name__)

_PUBLISH_TIMEOUT = 2.0  # Seconds. After that, a page says that its scores are being updated.
_STUDENTS_PER_PAGE = 200
_REVIEWS_PER_PAGE = 25
_MAX_CODE_LENGTH = 200_000  # Characters on one student's page.


@dataclass
class _Review:
    """A student's grade, with what the forms for a decision on it need."""

    grade: Grade
    version: str
    extension: Extension
    has_deadline: bool
    files: dict[str, bytes]
    file_error: str


@blueprint.get("/")
def show_overview() -> ResponseReturnValue:
    """Show the scores, what is left to mark, and the students who match the query `q`."""
    workspace, query = get_workspace(), request.args.get("q", "").strip()
    is_current = workspace.wait_until_published(_PUBLISH_TIMEOUT)
    with workspace.synchronize():
        totals, stats = _load_totals(), ClassStatistics()
        stats.percents = [
            100 * total.score / total.max_score
            for total in totals
            if total.score is not None and total.max_score and total.attempt_digest
        ]
        views = [QuestionView(workspace, q) for q in workspace.gradebook.marks.questions]
        matches = [total for total in totals if query.casefold() in _get_search_text(total)]
        return render_page(
            "overview",
            is_current=is_current,
            student_count=len(totals),
            answer_count=len(workspace.index.answers),
            review_count=sum(map(needs_decision, totals)),
            questions=[(view.question, view.count_pending()) for view in views],
            is_started=workspace.gradebook.marks.is_started,
            mean=statistics.fmean(stats.percents or [0]),
            median=statistics.median(stats.percents or [0]),
            bins=stats.compute_histogram(),
            query=query,
            describe_status=_describe_status,
            **_paginate(matches, _STUDENTS_PER_PAGE),
        )


@blueprint.get("/review")
def show_queue(error: str = "") -> str:
    """Show the students whose grade needs a decision, and any `error` from the last one."""
    workspace = get_workspace()
    is_current = workspace.wait_until_published(_PUBLISH_TIMEOUT)
    with workspace.synchronize():
        totals = _load_totals()
        page = _paginate([t.student.key for t in totals if needs_decision(t)], _REVIEWS_PER_PAGE)
        reviews = [_load_review(key) for key in page["rows"]]
        return render_page(
            "queue",
            error=error,
            is_current=is_current,
            list_causes=list_causes,
            reviews=[review for review in reviews if needs_decision(review.grade.total)],
            unmarked_count=sum(_describe_status(total) == "unmarked" for total in totals),
            **page,
        )


@blueprint.get("/students/<student_id>")
def show_student(student_id: str, error: str = "") -> str:
    """Show the grade, answers and code of `student_id`, and any `error` from a decision."""
    workspace = get_workspace()
    with workspace.synchronize():
        key = find_student_key(student_id)
        review, code, remaining = _load_review(key), {}, _MAX_CODE_LENGTH
        for name, content in sorted(review.files.items()):
            with contextlib.suppress(SubmissionError):  # Grading has reported it.
                cells = (
                    read_program(name, content).cells
                    if name.lower().endswith(CODE_SUFFIXES)
                    else []
                )
                if 0 < (size := sum(len(cell.text) for cell in cells)) <= remaining:
                    code[name], remaining = cells, remaining - size
        attempt = None if review.file_error else workspace.index.attempts.get(key)
        return render_page(
            "student_detail",
            error=error,
            review=review,
            grade=review.grade,
            status=_describe_status(review.grade.total),
            answers=workspace.index.reader.read_answers(attempt).by_id,
            code=code,
        )


@blueprint.post("/students/<student_id>")
def apply_decision(student_id: str) -> ResponseReturnValue:
    """Save the decision in the form for `student_id`, and return to the page that it came from."""
    is_from_queue = request.form.get("origin") == "queue"
    try:
        save_decision(get_workspace(), find_student_key(student_id), request.form)
    except GraderError as error:
        page = show_queue(str(error)) if is_from_queue else show_student(student_id, str(error))
        return page, 409 if isinstance(error, ConflictError) else 400
    if is_from_queue:
        return redirect(url_for(".show_queue", page=request.args.get("page")), 303)
    return redirect(url_for(".show_student", student_id=student_id), 303)


@blueprint.get("/students/<student_id>/attempts/<int:number>")
def download_attempt(student_id: str, number: int) -> ResponseReturnValue:
    """Send the files of the attempt `number` of `student_id`, as a zip that is never displayed."""
    workspace = get_workspace()
    with workspace.synchronize():
        stem = workspace.index.entries[find_student_key(student_id)].stem
    record = workspace.store.load_record(stem)
    if not (record and 1 <= number <= len(record.attempts)):
        abort(404)
    path = workspace.store.get_attempt_path(record.attempts[number - 1].archive_digest).resolve()
    if not path.exists():
        abort(404)
    return send_file(path, "application/zip", True, f"{stem}-{number}.zip")


def _load_totals() -> list[Total]:
    workspace = get_workspace()
    totals = workspace.store.load_totals().students
    return [total for total in totals if total.student.key in workspace.index.entries]


def _load_review(key: str) -> _Review:
    workspace = get_workspace()
    gradebook = workspace.gradebook
    grade = gradebook.compute_grade(workspace.index.entries[key])
    files, file_error = {}, ""
    try:
        files = workspace.store.load_attempt(workspace.index.attempts.get(key))
    except GraderError as error:
        file_error = str(error)
    return _Review(
        grade,
        hash_decisions(gradebook, grade),
        gradebook.extensions.get(key, Extension()),
        has_deadline=gradebook.manifest.late is not None,
        files=files,
        file_error=file_error,
    )


def _describe_status(total: Total) -> str:
    return "unmarked" if total.status == "review" and not needs_decision(total) else total.status


def _get_search_text(total: Total) -> str:
    student = total.student
    return " ".join([student.key, student.name, *student.ids, _describe_status(total)]).casefold()


def _paginate[T](rows: Sequence[T], size: int) -> dict[str, Any]:
    page_count = max(1, -(-len(rows) // size))
    page = min(max(request.args.get("page", 1, type=int), 1), page_count)
    visible = rows[(page - 1) * size : page * size]
    return {"rows": visible, "row_count": len(rows), "page": page, "page_count": page_count}
