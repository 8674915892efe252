"""The current mark of each answer: the browser's, unless the sheet was edited after that."""

import copy
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from grader.classroom.gradebook.mark_sheet import (
    MarkSheet,
    RowOrigin,
    SheetEntry,
    hash_comment,
    hash_mark,
)
from grader.classroom.gradebook.rubrics import Rubric, build_rubric
from grader.classroom.rosters.students import StudentIndex
from grader.classroom.sheets.values import format_number
from grader.classroom.storage.journal import Assessment, Journal
from grader.model.questions import MarkingGuide, Question
from grader.submission.answer_parts import BLANK_ANSWER, Answer
from grader.submission.answers import Answers
from grader.util.text import format_count

UNMARKED_REASON = "Unmarked in"  # The start of that review reason.


class Mark(Struct, frozen=True):
    """The current state of one student's answer to one question."""

    assessment: Assessment = Assessment()
    points: float | None = None  # None if unmarked, which differs from 0.
    is_flagged: bool = False  # The sheet's `changed` cell is filled.
    conflict: SheetEntry | None = None  # An edit in a copy of the sheet that lacked `assessment`.

    @property
    def is_filled(self) -> bool:
        """Whether there are points or comments."""
        has_comments = self.assessment.comment or self.assessment.line_comments
        return self.points is not None or bool(has_comments or self.conflict)

    def is_changed(self, answer: Answer) -> bool:
        """Return whether this was given for an answer other than `answer`."""
        is_other = not answer.has_digest(self.assessment.answer_digest)
        return self.is_flagged or (is_other and self.is_filled)


class QuestionScore(Struct, frozen=True):
    """One student's mark on one question."""

    question: Question
    mark: float | None = None  # None if unmarked, which differs from 0.
    comment: str = ""  # Includes the rubric items and the comments on lines.
    changed: bool = False  # The answer is no longer the one that was marked.
    answer: str = ""  # Empty unless one of the student's answers is marked.
    has_conflict: bool = False

    def format_mark(self) -> str:
        """Return the mark as text, such as "1.5 of 2"."""
        if self.mark is None:
            return "not marked yet"
        mark = f"{format_number(self.mark)} of {format_number(self.question.points)}"
        return f"{mark}, for an earlier answer" if self.changed else mark

    def format_feedback(self) -> list[str]:
        """Return the lines for the student's feedback file."""
        if self.mark is None and not self.comment:
            return []
        heading = f"Question {self.question.id}: {self.format_mark()}"
        return [heading, *(f"  {line}" for line in self.comment.splitlines())]


class Marks:
    """The marks in `directory` for `questions` and `students`, under the rubrics of `guides`."""

    def __init__(
        self,
        directory: Path,
        questions: list[Question],
        guides: dict[str, MarkingGuide],
        students: StudentIndex,
    ) -> None:
        self.questions = questions
        self.guides = {q.id: guides.get(q.id, MarkingGuide(q.id)) for q in questions}
        self.journal = Journal(directory)
        self._students = students
        self._rubrics: dict[str, Rubric] = {}
        self._marks: dict[str, dict[str, Mark]] = {question.id: {} for question in questions}
        self.journal.read_events()
        self.sheet = MarkSheet(directory, questions, students, self.journal)

    @property
    def is_started(self) -> bool:
        """Whether the questions count, which they do once there is a sheet or a mark."""
        return bool(self.questions and (self.sheet.table or self.journal.assessments))

    def read_new_events(self) -> None:
        """Bring the marks up to date with the journal."""
        for event in self.journal.read_events():
            cached = self._marks.get(event.question, {})
            self._rubrics.pop(event.question, None)
            if event.rubric is not None:
                cached.clear()
            for key in event.assessments:
                for teammate in self._students.get_team_keys(key):
                    cached.pop(teammate, None)

    def get_rubric(self, question: Question) -> Rubric:
        """Return the current rubric of `question`."""
        if question.id not in self._rubrics:
            guide = self.guides[question.id]
            self._rubrics[question.id] = build_rubric(question, guide, self.journal)
        return self._rubrics[question.id]

    def get_mark(self, question: Question, key: str) -> Mark:
        """Return the mark of the student `key` for `question`, or else that of a teammate."""
        cached = self._marks[question.id]
        if key not in cached:
            own = self.compute_own_mark(question, key)
            teammates = [] if own.is_filled else self._students.get_team_keys(key)
            marks = (self.compute_own_mark(question, other) for other in teammates if other != key)
            cached[key] = next((mark for mark in marks if mark.is_filled), own)
        return cached[key]

    def compute_own_mark(self, question: Question, key: str) -> Mark:
        """Return the mark for `question` that was given to the student `key` in person."""
        rubric, entry = self.get_rubric(question), self.sheet.entries.get((question.id, key))
        revision, assessment = self.journal.assessments.get((question.id, key), (0, Assessment()))
        if entry is None:
            return Mark(assessment, rubric.compute_mark(assessment))
        if entry.origin.revision < revision:  # The row is older than the browser's mark.
            points = rubric.compute_mark(assessment)
            is_equal = (entry.mark, entry.comment) == (points, assessment.comment)
            is_settled = is_equal or entry.hash_edits() in ("", *assessment.replaced_cells)
            return Mark(assessment, points, conflict=None if is_settled else entry)
        is_current = 0 < revision == entry.origin.revision
        if not is_current or entry.is_mark_edited:
            assessment = copy.replace(
                assessment, item_ids=(), adjustment=None, fixed_mark=entry.mark
            )
        if not is_current or entry.is_comment_edited:
            assessment = copy.replace(assessment, comment=entry.comment)
        if not entry.changed and assessment.answer_digest != entry.answer_digest:
            assessment = copy.replace(assessment, answer_digest=entry.answer_digest)
        return Mark(assessment, rubric.compute_mark(assessment), entry.changed)

    def compute_row_origin(self, question: Question, key: str) -> RowOrigin:
        """Return the origin for a row of the student `key` and `question` that is written now."""
        if (question.id, key) not in self.journal.assessments:
            return RowOrigin()
        revision, assessment = self.journal.assessments[question.id, key]
        points = self.get_rubric(question).compute_mark(assessment)
        return RowOrigin(revision, hash_mark(points), hash_comment(assessment.comment))

    def is_sheet_current(self) -> bool:
        """Return whether the sheet shows every mark that was made in the browser."""
        for question in self.questions:
            for key in self.list_assessed_keys(question):
                origin = self.sheet.entries.get((question.id, key), SheetEntry()).origin
                is_outdated = origin != self.compute_row_origin(question, key)
                if is_outdated and not self.get_mark(question, key).conflict:
                    return False
        return True

    def list_assessed_keys(self, question: Question) -> list[str]:
        """Return the keys of the students who were marked on `question` in the browser."""
        keys = (student.key for student in self._students.students)
        return [key for key in keys if (question.id, key) in self.journal.assessments]

    def score_questions(
        self, key: str, has_submission: bool, read_answers: Callable[[], Answers]
    ) -> list[QuestionScore]:
        """Return a score per question for the student `key`.

        If `has_submission` is true and there are marks, `read_answers` is called to detect changed
        answers.
        """
        marks = [self.get_mark(question, key) for question in self.questions]
        is_marked = has_submission and any(mark.is_filled for mark in marks)
        answers = read_answers().by_id if is_marked else {}
        # A student without a submission has no rows and no answer to mark.
        default = 0 if self.is_started and not has_submission else None
        return [
            QuestionScore(
                question,
                default if mark.points is None else mark.points,
                self.get_rubric(question).format_feedback(mark.assessment),
                mark.is_changed(answer := answers.get(question.id, BLANK_ANSWER)),
                answer.text,
                mark.conflict is not None,
            )
            for question, mark in zip(self.questions, marks, strict=True)
        ]

    def get_review_reasons(self, scores: list[QuestionScore]) -> list[str]:
        """Return the reasons why a total that includes `scores` is provisional."""
        review_reasons, sheet_name = [], self.sheet.path.name
        if self.is_started and (ids := list_unmarked(scores)):
            review_reasons.append(f"{UNMARKED_REASON} {sheet_name}: {', '.join(ids)}.")
        if ids := [item.question.id for item in scores if item.changed]:
            review_reasons.append(
                f"Answer changed since it was marked: {', '.join(ids)}. Confirm the mark in "
                f"`grader mark`, or run `grader answers` and empty `changed` in {sheet_name}."
            )
        if ids := [item.question.id for item in scores if item.has_conflict]:
            review_reasons.append(
                f"Marked differently in the browser and in {sheet_name}: {', '.join(ids)}. "
                "Choose one of the marks in `grader mark`."
            )
        return review_reasons

    def get_reminders(self) -> list[str]:
        """Return a reminder if the course has questions and marking has not started."""
        if self.is_started or not self.questions:
            return []
        return [
            f"The scores leave out {format_count(len(self.questions), 'written question')}. "
            "Mark them with `grader mark`, or in the sheet from `grader answers`."
        ]


def list_unmarked(scores: list[QuestionScore]) -> list[str]:
    """Return the ids of the questions in `scores` that have no mark."""
    return [item.question.id for item in scores if item.mark is None]
