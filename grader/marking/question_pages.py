"""The pages and actions for marking one question."""

import contextlib
import time
from collections.abc import Iterator

from flask import Blueprint, abort, current_app, redirect, request, url_for
from flask.typing import ResponseReturnValue

from grader.classroom.gradebook.mark_sheet import hash_key
from grader.classroom.storage.formats import StoredAttempt
from grader.errors import GraderError, SubmissionError
from grader.marking.actions import ConflictError, MarkEditor
from grader.marking.selection import QuestionView, Selection
from grader.marking.web import (
    NAMES_COOKIE,
    find_student_key,
    get_marker,
    get_workspace,
    render_page,
)
from grader.model.questions import Question
from grader.submission.answer_parts import BLANK_ANSWER, Answer
from grader.submission.answers import TEXT_SUFFIXES
from grader.submission.programs import read_program
from grader.util.text import truncate

blueprint = Blueprint("questions", __name__, url_prefix="/questions/<question_id>")

_LEASE_SECONDS = 120  # For how long other markers skip an answer that one of them has opened.
_MAX_UNREAD_LENGTH = 20_000
_RUBRIC_ACTIONS = ("create_item", "update_item", "delete_item", "set_start")


@blueprint.get("")
def open_next(question_id: str) -> ResponseReturnValue:
    """Open the next answer to `question_id` that needs a marker, or say that none does."""
    with get_workspace().synchronize():
        view = _create_view(question_id)
        after = view.index.keys_by_id.get(request.args.get("after", ""))
        after = after if after in view.index.answers else None
        if key := view.find_pending(after, _list_busy_groups(view)):
            return _open_answer(view, key)
        questions = (QuestionView(get_workspace(), q) for q in view.marks.questions)
        return render_page(
            "question_done",
            question=view.question,
            first_url=_build_url(view, view.groups[0].keys[0]) if view.groups else None,
            last_url=_build_url(view, after) if after else None,
            next_question=next(
                (other.question for other in questions if other.count_pending()), None
            ),
            answer_count=len(view.index.answers),
        )


@blueprint.get("/<student_id>")
def show_answer(question_id: str, student_id: str) -> ResponseReturnValue:
    """Show the answer of `student_id` to `question_id`."""
    with get_workspace().synchronize():
        return _render_answer(_create_selection(question_id, student_id))


@blueprint.post("/<student_id>")
def apply_action(question_id: str, student_id: str) -> ResponseReturnValue:
    """Save the action in the form on the answer of `student_id` to `question_id`."""
    action = request.form["action"]
    with _lock_journal() as editor:
        selection = _create_selection(question_id, student_id)
        view = selection.view
        try:
            if action == "toggle_names":
                response = redirect(_build_url(view, selection.key, selection.is_apart), 303)
                is_shown = request.cookies.get(NAMES_COOKIE) == "shown"
                response.set_cookie(NAMES_COOKIE, "hidden" if is_shown else "shown", samesite="Lax")
                return response
            if action == "undo":
                return redirect(_undo_action(editor, selection), 303)
            if action in _RUBRIC_ACTIONS:
                editor.edit_rubric(view.question, request.form)
            elif action == "comment_line":
                editor.comment_line(selection, request.form)
            else:
                editor.mark_answers(selection, request.form)
        except GraderError as error:
            status = 409 if isinstance(error, ConflictError) else 400
            return _render_answer(selection, str(error)), status
        get_workspace().request_publish()
        return _open_answer(view, selection.key, selection.is_apart)


def _open_answer(view: QuestionView, key: str, is_apart: bool = False) -> ResponseReturnValue:
    """Redirect to the answer of `key`. The script gets the page itself, which saves a request."""
    url = _build_url(view, key, is_apart)
    if request.headers.get("Sec-Fetch-Dest") == "empty":
        return _render_answer(Selection(view, key, is_apart)), {"Content-Location": url}
    _record_lease(view, key)
    return redirect(url, 303)


@contextlib.contextmanager
def _lock_journal() -> Iterator[MarkEditor]:
    workspace = get_workspace()
    with workspace.synchronize(), workspace.gradebook.marks.journal.lock():
        workspace.gradebook.marks.read_new_events()  # Another server may share the directory.
        yield MarkEditor(workspace.gradebook.marks, get_marker())


def _undo_action(editor: MarkEditor, selection: Selection) -> str:
    """Undo the marker's last action, and return the URL of an answer that it affected."""
    event, view = editor.undo_last_action(), selection.view
    get_workspace().request_publish()
    keys = [key for key in event.assessments if key in view.index.answers]
    key = selection.key if selection.key in keys or not keys else keys[0]
    return _build_url(_create_view(event.question), key)


def _create_view(question_id: str) -> QuestionView:
    workspace = get_workspace()
    questions = (q for q in workspace.gradebook.marks.questions if q.id == question_id)
    question = next(questions, None) or abort(404)
    by_mistake = bool(question.code) and request.args.get("group") == "mistake"
    return QuestionView(workspace, question, by_mistake)


def _create_selection(question_id: str, student_id: str) -> Selection:
    view, key = _create_view(question_id), find_student_key(student_id)
    if key not in view.index.answers:
        abort(404)
    return Selection(view, key, "apart" in request.args)


def _build_url(view: QuestionView, key: str, is_apart: bool = False) -> str:
    return url_for(
        "questions.show_answer",
        question_id=view.question.id,
        student_id=hash_key(key),
        group="mistake" if view.by_mistake else None,
        apart=1 if is_apart else None,
    )


def _get_leases() -> dict[str, tuple[str, str, float]]:
    """Return the question id, student key and expiry time of what each marker has open."""
    leases: dict[str, tuple[str, str, float]] = current_app.config.setdefault("LEASES", {})
    return leases


def _record_lease(view: QuestionView, key: str) -> None:
    _get_leases()[get_marker()] = view.question.id, key, time.monotonic() + _LEASE_SECONDS


def _list_busy_groups(view: QuestionView) -> set[int]:
    return {
        view.get_group_index(key)
        for marker, (question_id, key, expiry) in _get_leases().items()
        if marker != get_marker() and question_id == view.question.id
        if expiry > time.monotonic() and key in view.index.answers
    }


def _render_answer(selection: Selection, error: str = "") -> str:
    view, key, workspace = selection.view, selection.key, get_workspace()
    question, index, marks = view.question, view.index, view.marks
    _record_lease(view, key)
    answers = index.reader.read_answers(index.attempts[key], [question])
    record = workspace.store.load_record(index.entries[key].stem)
    rubric, mark = marks.get_rubric(question), view.get_mark(key)
    last_assessment = MarkEditor(marks, get_marker()).find_last_assessment(selection)
    sibling, stack = selection.find_marked_sibling(), marks.journal.undo_stacks.get(get_marker())
    return render_page(
        "answer",
        error=error,
        question=question,
        selection=selection,
        view=view,
        group=view.groups[selection.group_index],
        answer=answers.by_id.get(question.id, BLANK_ANSWER),
        unread_texts=[] if question.id in answers.by_id else _read_unread_files(view, key),
        earlier_answer=_find_marked_answer(view, key, record.attempts if record else []),
        model_answer=marks.guides[question.id].answer,
        model_code=_read_reference(question),
        checks=index.list_checks(question, record.result) if record else [],
        mark=mark,
        is_changed=view.is_changed(key),
        is_busy=selection.group_index in _list_busy_groups(view),
        rubric=rubric,
        use_counts=view.compute_progress().item_counts,
        pending_count=view.count_pending(),
        last_points=rubric.compute_mark(last_assessment) if last_assessment else None,
        sibling_points=view.get_mark(sibling).points if sibling else None,
        undo_description=stack[-1].description if stack else "",
        build_url=lambda other, is_apart=False: _build_url(view, other, is_apart),
    )


def _find_marked_answer(
    view: QuestionView, key: str, attempts: list[StoredAttempt]
) -> Answer | None:
    """Return the answer in `attempts` that the student `key` was marked on, if it has changed."""
    question, digest = view.question, view.get_mark(key).assessment.answer_digest
    for attempt in reversed(attempts if digest and view.is_changed(key) else []):
        with contextlib.suppress(GraderError):  # The archive of an old attempt may be gone.
            answers = view.index.reader.read_answers(attempt, [question])
            answer = answers.by_id.get(question.id, BLANK_ANSWER)
            if attempt != view.index.attempts[key] and answer.has_digest(digest):
                return answer
    return None


def _read_unread_files(view: QuestionView, key: str) -> list[str]:
    """Return the student `key`'s answer files that have no heading; "" for one that is not text."""
    names = [] if view.question.code else view.index.answers[key].unread
    files = get_workspace().store.load_attempt(view.index.attempts[key]) if names else {}
    return [
        truncate(files[name].decode("utf-8-sig", "replace"), _MAX_UNREAD_LENGTH)
        if name.lower().endswith(TEXT_SUFFIXES)
        else ""
        for name in names
    ]


def _read_reference(question: Question) -> str:
    """Return the reference solution's code for `question`, or "" if there is none."""
    workspace = get_workspace()
    if question.code:
        paths = workspace.gradebook.course.list_solution_files(question.exercise)
        with contextlib.suppress(SubmissionError, FileNotFoundError):
            programs = [read_program(path.name, path.read_bytes()) for path in paths]
            return workspace.index.reader.extract_code(programs, question)
    return ""
