"""What a marker can do to answers and rubrics. Each action is one event in the journal."""

import copy
import secrets
import unicodedata
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from grader.classroom.gradebook.marks import Marks
from grader.classroom.gradebook.rubrics import Rubric
from grader.classroom.sheets.values import format_number, parse_number
from grader.classroom.storage.formats import FORMAT
from grader.classroom.storage.journal import Assessment, Event, ItemEdit, LineComment, RubricEdits
from grader.errors import GraderError
from grader.marking.selection import Selection
from grader.model.questions import Question, RubricItem
from grader.util.files import compute_digest
from grader.util.text import escape_control_characters, format_count, truncate

MAX_TEXT_LENGTH = 10_000
_MAX_POINTS = 10**6
_UNKNOWN_DIGEST = "unknown"  # Matches no answer.

type Form = Mapping[str, str]
type _Changes = dict[str, Any]  # Fields of an assessment.


class ConflictError(GraderError):
    """An action was based on a state that has changed since it was shown."""


class MarkEditor:
    """Saves the actions of `marker` to `marks`. Hold the journal's lock, and read its events."""

    def __init__(self, marks: Marks, marker: str) -> None:
        self._marks, self._marker = marks, marker

    def mark_answers(self, selection: Selection, form: Form) -> None:
        """Apply the `action` in `form` to the answers of `selection`."""
        view, action = selection.view, form["action"]
        question = view.question
        if form["version"] != selection.version:
            raise ConflictError(
                "This answer or its mark was changed by another marker, tab or program. "
                "The page now shows the current state. Repeat your action if it still applies."
            )
        edits, item_id = None, form.get("item", "")
        if action == "add_item":
            edits, item_id = self._add_item(question, form)
            changes = self._toggle_item(selection, item_id)
        elif action == "toggle":
            _get_item(self._marks.get_rubric(question), item_id)
            changes = self._toggle_item(selection, item_id)
        else:
            changes = self._read_changes(selection, form)
        changes.setdefault("group", self._marks.journal.revision + 1)
        assessments = {}
        for key in selection.keys:
            assessment = self._get_assessment(selection, key)
            if action not in ("comment", "use_sheet"):
                digest = view.index.get_answer(question, key).digest
                assessment = copy.replace(assessment, answer_digest=digest)
            assessments[key] = copy.replace(assessment, **changes)
        count = format_count(len(assessments), "answer")
        self._save_event(question, f"the change to {count}", assessments, edits)

    def comment_line(self, selection: Selection, form: Form) -> None:
        """Set the comment in `form` on one line, for those in `selection` with the shown code."""
        view = selection.view
        if form["version"] != selection.version:
            raise ConflictError("This answer or its mark was changed elsewhere. Check it again.")
        answer = view.index.get_answer(view.question, selection.key)
        lines, text = answer.text.split("\n"), read_text(form, "text")
        number = read_number(form, "line", 1, len(lines) if text else _MAX_POINTS)
        if number is None or number % 1:
            raise GraderError(f"Enter a line number from 1 to {len(lines)}.")
        added = [LineComment(int(number), lines[int(number) - 1][:200], text)] if text else []
        assessments = {}
        for key in selection.keys:
            if view.index.get_answer(view.question, key).digest == answer.digest:
                assessment = self._get_assessment(selection, key)
                kept = [line for line in assessment.line_comments if line.number != number]
                comments = tuple(sorted([*kept, *added], key=lambda line: line.number))
                group = self._marks.journal.revision + 1 if selection.is_apart else assessment.group
                assessments[key] = copy.replace(assessment, line_comments=comments, group=group)
        self._save_event(view.question, f"the comment on line {number:g}", assessments)

    def edit_rubric(self, question: Question, form: Form) -> None:
        """Apply the `action` in `form` to the rubric of `question`."""
        rubric, action = self._marks.get_rubric(question), form["action"]
        edits = self._marks.journal.rubrics.get(question.id, RubricEdits())
        if action == "create_item":
            edits, _ = self._add_item(question, form)
        elif action == "set_start":
            edits = copy.replace(edits, deduct=form["start"] == "full")
        else:
            item = _get_item(rubric, form["item"])
            if form["item_version"] != hash_item(item):
                raise ConflictError(
                    f"Another marker, tab or program changed this item to {item.text!r} "
                    f"({format_count(item.points, 'point')}). Save again to replace that."
                )
            originals = {other.id: other for other in self._marks.guides[question.id].rubric}
            is_deleted = action == "delete_item"
            item = item if is_deleted else _read_item(form, item.id)
            edit = ItemEdit(item, originals.get(item.id), is_deleted)
            edits = copy.replace(edits, items=edits.items | {item.id: edit})
        self._save_event(question, "the change to the rubric", {}, edits)

    def undo_last_action(self) -> Event:
        """Revert and return the marker's last action. Later changes by others are never lost."""
        journal = self._marks.journal
        if not (stack := journal.undo_stacks.get(self._marker)):
            raise GraderError("There is nothing to undo.")
        event = stack[-1]
        question = next((q for q in self._marks.questions if q.id == event.question), None)
        if question is None or not self._is_unchanged(question, event):
            self._append_event(self._create_event(event.question, "skip", is_undo=True))
            raise ConflictError(
                f"Someone has since edited what {event.description} in {event.question} affected, "
                "so it stays. The next undo reverts your action before it."
            )
        previous, edits = event.previous_assessments, event.previous_rubric
        self._save_event(question, "undo", previous, edits, is_undo=True)
        return event

    def find_last_assessment(self, selection: Selection) -> Assessment | None:
        """Return the last mark that the marker gave on the question outside of `selection`."""
        question = selection.view.question
        rubric = self._marks.get_rubric(question)
        for event in reversed(self._marks.journal.undo_stacks.get(self._marker, [])):
            if event.question == question.id and selection.key not in event.assessments:
                assessment = next(iter(event.assessments.values()), None)
                if assessment and rubric.compute_mark(assessment) is not None:
                    return assessment
        return None

    def _get_assessment(self, selection: Selection, key: str) -> Assessment:
        """Return the assessment of `key`, with a digest that keeps it flagged only if it is."""
        view = selection.view
        assessment = view.get_mark(key).assessment
        answer = view.index.get_answer(view.question, key)
        if not view.is_changed(key):
            return copy.replace(assessment, answer_digest=answer.digest)
        if answer.has_digest(assessment.answer_digest):
            return copy.replace(assessment, answer_digest=_UNKNOWN_DIGEST)
        return assessment

    def _toggle_item(self, selection: Selection, item_id: str) -> _Changes:
        item_ids = {*selection.view.get_mark(selection.key).assessment.item_ids} ^ {item_id}
        return {"item_ids": tuple(sorted(item_ids)), "fixed_mark": None}

    def _read_changes(self, selection: Selection, form: Form) -> _Changes:
        """Return the fields of the assessment that the action in `form` sets."""
        view = selection.view
        points, mark = view.question.points, view.get_mark(selection.key)
        cleared: _Changes = {"item_ids": (), "adjustment": None, "fixed_mark": None}
        match form["action"]:
            case "set_mark":
                return cleared | {"fixed_mark": read_number(form, "mark", 0, points)}
            case "adjust":
                adjustment = read_number(form, "adjustment", -points, points)
                if (fixed := mark.assessment.fixed_mark) is not None:
                    return {"fixed_mark": min(max(fixed + (adjustment or 0), 0), points)}
                return {"adjustment": adjustment}
            case "comment":
                return {"comment": read_text(form, "comment")}
            case "confirm":
                return {}
            case "clear":
                return cleared | {"comment": "", "line_comments": (), "group": 0}
            case "use_sheet" if entry := mark.conflict:
                changes = {"comment": entry.comment} if entry.is_comment_edited else {}
                return (
                    cleared | {"fixed_mark": entry.mark} if entry.is_mark_edited else {}
                ) | changes
            case "repeat" if source := self.find_last_assessment(selection):
                return _get_judgement(source)
            case "join" if sibling := selection.find_marked_sibling():
                source = view.get_mark(sibling).assessment
                return _get_judgement(source) | {"group": source.group}
        raise GraderError(f"The action {truncate(form['action'], 40)!r} does not apply here.")

    def _add_item(self, question: Question, form: Form) -> tuple[RubricEdits, str]:
        item = _read_item(form, secrets.token_hex(4))
        edits = self._marks.journal.rubrics.get(question.id, RubricEdits())
        is_first = not self._marks.get_rubric(question).items and edits.deduct is None
        if is_first and item.points < 0 and not self._has_adjustments(question):
            edits = copy.replace(edits, deduct=True)  # A deduction from 0 would have no effect.
        return copy.replace(edits, items=edits.items | {item.id: ItemEdit(item)}), item.id

    def _has_adjustments(self, question: Question) -> bool:
        marks = (
            self._marks.get_mark(question, k) for k in self._marks.list_assessed_keys(question)
        )
        return any(mark.assessment.adjustment is not None for mark in marks)

    def _is_unchanged(self, question: Question, event: Event) -> bool:
        if event.rubric not in (None, self._marks.journal.rubrics.get(question.id)):
            return False
        for key, saved in event.assessments.items():
            mark = self._marks.compute_own_mark(question, key)
            ignored: _Changes = {
                "answer_digest": saved.answer_digest,
                "replaced_cells": saved.replaced_cells,
            }
            if mark.conflict or copy.replace(mark.assessment, **ignored) != saved:
                return False
        return True

    def _save_event(
        self,
        question: Question,
        description: str,
        assessments: dict[str, Assessment],
        edits: RubricEdits | None = None,
        *,
        is_undo: bool = False,
    ) -> None:
        marks, journal = self._marks, self._marks.journal
        event = self._create_event(question.id, description, is_undo=is_undo)
        for key, assessment in assessments.items():
            mark = marks.compute_own_mark(question, key)
            previous = mark.assessment
            if mark.is_flagged and not previous.answer_digest:
                previous = copy.replace(previous, answer_digest=_UNKNOWN_DIGEST)
            event.previous_assessments[key] = previous
            entry = marks.sheet.entries.get((question.id, key))
            replaced = {*previous.replaced_cells, entry.hash_edits() if entry else ""} - {""}
            event.assessments[key] = copy.replace(assessment, replaced_cells=(*sorted(replaced),))
        if edits is not None:
            event.rubric = edits
            event.previous_rubric = journal.rubrics.get(question.id, RubricEdits())
        used_ids = {
            item_id for assessment in assessments.values() for item_id in assessment.item_ids
        }
        items = (item for item in marks.get_rubric(question).items.values() if item.id in used_ids)
        known = journal.used_items.get(question.id, {})
        event.used_items = [item for item in items if known.get(item.id) != item]
        self._append_event(event)

    def _create_event(self, question_id: str, description: str, *, is_undo: bool) -> Event:
        return Event(
            format=FORMAT,
            time=datetime.now(UTC),
            marker=self._marker,
            question=question_id,
            description=description,
            is_undo=is_undo,
        )

    def _append_event(self, event: Event) -> None:
        self._marks.journal.append_event(event)
        self._marks.read_new_events()


def hash_item(item: RubricItem) -> str:
    """Return the version of `item`, which a change to it must present."""
    return compute_digest(msgspec.json.encode([float(item.points), item.text]))


def read_text(form: Form, field: str) -> str:
    """Return the text in the `field` of `form`, as a sheet can store it."""
    text = unicodedata.normalize("NFC", "\n".join(form.get(field, "").splitlines())).strip()
    if len(text) > MAX_TEXT_LENGTH:
        raise GraderError(f"The {field} is longer than {MAX_TEXT_LENGTH} characters. Shorten it.")
    return escape_control_characters(text)


def read_number(form: Form, field: str, minimum: float, maximum: float) -> float | None:
    """Return the number from `minimum` to `maximum` in the `field` of `form`, or None if empty."""
    if not (text := form.get(field, "").strip()):
        return None
    try:
        number = parse_number(text)
    except ValueError as error:
        raise GraderError(f"The {field} {truncate(text, 40)!r} {error}.") from None
    if not minimum <= number <= maximum:
        limits = f"{format_number(minimum)} and {format_number(maximum)}"
        raise GraderError(f"The {field} {truncate(text, 40)} is not between {limits}.")
    return round(number, 6)


def _read_item(form: Form, item_id: str) -> RubricItem:
    points, text = read_number(form, "points", -_MAX_POINTS, _MAX_POINTS), read_text(form, "text")
    if points is None or not text:
        raise GraderError("A rubric item needs points, such as 1 or -0.5, and a text.")
    return RubricItem(points, text, item_id)


def _get_item(rubric: Rubric, item_id: str) -> RubricItem:
    if item_id not in rubric.items:
        raise ConflictError("That rubric item was deleted by another marker, tab or program.")
    return rubric.items[item_id]


def _get_judgement(assessment: Assessment) -> _Changes:
    fields = "item_ids", "adjustment", "fixed_mark", "comment"
    return {field: getattr(assessment, field) for field in fields}
