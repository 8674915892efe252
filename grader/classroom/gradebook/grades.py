"""Final grades, derived from raw scores, the late policy and the instructor's sheets."""

import copy
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from grader.classroom.gradebook.answer_reader import AnswerReader
from grader.classroom.gradebook.marks import Marks, QuestionScore
from grader.classroom.gradebook.overrides import Adjustment, read_adjustments, read_extensions
from grader.classroom.rosters.students import Student, StudentIndex
from grader.classroom.sheets.sheet import list_saved_copies
from grader.classroom.storage.formats import (
    CacheKey,
    Decisions,
    GradebookEntry,
    GradeStatus,
    Manifest,
    StoredAttempt,
    StudentRecord,
    Total,
)
from grader.classroom.storage.store import (
    ADJUSTMENTS_FILE,
    EXTENSIONS_FILE,
    JOURNAL_FILE,
    MARKS_FILE,
    Store,
)
from grader.errors import GraderError
from grader.model.course import Course
from grader.model.late_policy import (
    Extension,
    Lateness,
    LatePolicy,
    assess_lateness,
    get_course_timezone,
)
from grader.model.questions import get_guides_path, load_questions, read_guides, read_questions
from grader.model.result import Result, sum_points
from grader.util.files import compute_digest


class Subscore(Struct, frozen=True):
    """The points in one column of the gradebook."""

    score: float | None  # None if not graded yet, which differs from 0.
    max_score: float


class Grade(Struct, kw_only=True):
    """One student's final grade and its components."""

    student: Student
    stem: str  # Safe as a file name, and unique in the class.
    status: GradeStatus
    score: float | None  # Final. None while the status is "ungraded".
    max_score: float
    raw_score: float
    penalty: float
    adjustment: float
    subscores: dict[str, Subscore]
    question_scores: list[QuestionScore]  # Only marked questions count in the scores.
    result: Result  # Includes private failures. Show a student only `result.redact()`.
    source: str
    submitted: datetime | None
    marked_late: bool
    days_late: int | None
    comments: list[str]  # From the instructor, shown to the student.
    review_reasons: list[str]  # Shown to the instructor only.
    is_acceptable: bool  # A `reviewed` row would settle at least one of the reasons.
    team: str
    attempts: list[StoredAttempt]
    attempt_index: int  # Of the attempt that counts.
    total: Total  # What is stored for exports.


class Gradebook:
    """The grades in the output `directory` of `course`. Iteration reads one student at a time.

    A run in progress passes its `manifest`. Otherwise the stored one is read, and must be finished.
    The reader `answers` of an earlier gradebook is reused, with its cache, if it is still valid.
    """

    def __init__(
        self,
        directory: Path,
        course: Course,
        manifest: Manifest | None = None,
        answers: AnswerReader | None = None,
    ) -> None:
        self.store = Store(directory)
        self.course = course
        self.manifest = manifest or load_finished_manifest(self.store, course)
        self.exercises = list(self.manifest.checks)
        # Computed before the sheets are read, so that a later save of one makes it stale.
        self.inputs_digest = compute_inputs_digest(self.store, self.manifest, course)
        self.index = build_student_index(self.manifest.entries)
        self._decisions = self.store.load_decisions()
        self.adjustments = read_adjustments(directory, self.index)
        self.extensions = read_extensions(directory, self.index)
        questions = load_questions(course, include_code=True)
        questions = [question for question in questions if question.exercise in self.exercises]
        self.marks = Marks(directory, questions, read_guides(course), self.index)
        if answers is None or answers.questions != questions:
            answers = AnswerReader(self.store, course, questions)
        self.answers = answers
        if self.manifest.late:
            get_course_timezone(self.manifest.late)

    def __len__(self) -> int:
        return len(self.manifest.entries)

    def __iter__(self) -> Iterator[Grade]:
        for entry in self.manifest.entries:
            yield self.compute_grade(entry)

    def bind_decisions(self) -> None:
        """Record the attempt that each new decision in the sheets is about: the current one.

        Call this with the directory's lock held, and before newer attempts are stored.
        """
        decisions = Decisions()
        for entry in self.manifest.entries:
            key = entry.student.key
            ids = self._list_decision_ids(key)
            record = self.store.load_record(entry.stem) if ids else None
            if record and (record.attempts or not entry.inherited_stems):
                known = self._decisions.attempt_digests.get(key, {})
                digests = {name: known.get(name, record.attempt_digest) for name in ids}
                decisions.attempt_digests[key] = digests
        if decisions != self._decisions:
            self.store.save_decisions(decisions)
            self._decisions = decisions

    def iter_results(self) -> Iterator[tuple[str, Result]]:
        """Yield each scored student's key and result, with the review reasons as `attention`."""
        for grade in self:
            if grade.score is not None:
                yield grade.student.key, copy.replace(grade.result, attention=grade.review_reasons)

    def load_files(self, grade: Grade) -> dict[str, bytes]:
        """Return the submitted files of `grade`, or none if the student has no record."""
        has_record = self.store.get_record_path(grade.stem).exists()
        return self.store.load_files(grade.stem) if has_record else {}

    def _list_decision_ids(self, key: str) -> list[str]:
        adjustment = self.adjustments.get(key, Adjustment())
        time_id = _get_time_id(self.extensions.get(key, Extension()))
        return list(filter(None, [*adjustment.review_ids, adjustment.final_score_id, time_id]))

    def _is_current(self, decision_id: str, key: str, record: StudentRecord) -> bool:
        """Return whether a decision about the student `key` was made on the files of `record`."""
        digests = self._decisions.attempt_digests.get(key, {})
        return digests.get(decision_id, record.attempt_digest) == record.attempt_digest

    def _assess_lateness(
        self, entry: GradebookEntry, record: StudentRecord
    ) -> tuple[datetime | None, Lateness]:
        """Return the submission time of `record`, and how late that is."""
        extension = self.extensions.get(entry.student.key, Extension())
        attempt_time = record.attempt.time if record.attempt else None
        submitted, reason = attempt_time or entry.submitted, ""
        if not self._is_current(_get_time_id(extension), entry.student.key, record):
            reason = "The files changed after `submitted` was entered in extensions.csv. Update it."
            if attempt_time:
                extension = copy.replace(extension, submitted=None)
        elif (submitted or entry.has_no_upload) and not (attempt_time or extension.submitted):
            reason = (
                "The roster has no time for these files, which are newer. Download the worksheet "
                "again and pass it as --roster, or enter `submitted` in extensions.csv."
            )
        lateness = Lateness()
        if (policy := self.manifest.late) and record.has_submission:
            lateness = assess_lateness(policy, submitted, record.marked_late, extension, entry.due)
            lateness = copy.replace(lateness, review_reason=reason or lateness.review_reason)
        return extension.submitted or submitted, lateness

    def _compute_subscores(self, record: StudentRecord) -> dict[str, Subscore]:
        """Return the points from checks, by exercise."""
        checks, subscores = record.result.group_by_exercise(), {}
        max_scores = record.compute_max_scores()
        for name in self.exercises:
            score = sum_points(check.score for check in checks.get(name, ()))
            max_score = max_scores.get(name, self.manifest.max_scores.get(name, 0))
            subscores[name] = Subscore(score if name in record.cache_keys else None, max_score)
        return subscores

    def compute_grade(self, entry: GradebookEntry) -> Grade:
        """Return the grade of `entry`, one of the manifest's entries."""
        key = entry.student.key
        record = self.store.load_record(entry.stem) or StudentRecord(student=entry.student)
        adjustment = self.adjustments.get(key, Adjustment())
        extension = self.extensions.get(key, Extension())
        submitted, lateness = self._assess_lateness(entry, record)
        is_reviewed = any(self._is_current(name, key, record) for name in adjustment.review_ids)

        subscores = self._compute_subscores(record)
        question_scores = self.marks.score_questions(
            key, record.has_submission, lambda: self.answers.read_texts(record.attempt)
        )
        # A final_score covers every question, marked or not.
        count_all = self.marks.is_started and adjustment.final_score is not None
        marked = (item for item in question_scores if count_all or item.mark is not None)
        counted = [*(Subscore(m.mark, m.question.points) for m in marked), *subscores.values()]
        raw_score = sum_points(subscore.score or 0 for subscore in counted)
        penalty = sum_points([raw_score * lateness.percent / 100])
        score: float | None = max(0, sum_points([raw_score, -penalty, adjustment.points]))

        reasons = [*record.result.attention, entry.review_reason, lateness.review_reason]
        if record.attempt and record.attempt.is_draft:
            reasons.append("Moodle shows a draft, which the student did not submit.")
        reviewable = [] if is_reviewed else list(filter(None, reasons))
        if reviewable and adjustment.review_ids:
            reviewable.append("`reviewed` was for earlier files. To accept these, add another row.")
        blocking = self._check_cache_keys(record) + self.marks.get_review_reasons(question_scores)
        pending = [name for name, subscore in subscores.items() if subscore.score is None]
        status: GradeStatus = "graded" if record.has_submission else "missing"
        if adjustment.final_score is not None:
            score, status = adjustment.final_score, "graded"
            if not (is_reviewed or self._is_current(adjustment.final_score_id, key, record)):
                status = "review"
                blocking = [
                    "The files changed after final_score was set. Change or remove it, or put yes "
                    "under `reviewed` in a new row."
                ]
        elif record.error or pending:
            score, status = None, "ungraded"
            blocking = [record.error or f"Not graded yet: {', '.join(pending)}."]
        elif blocking or reviewable:
            status = "review"

        total = Total(
            student=entry.student,
            status=status,
            score=score,
            max_score=sum_points(subscore.max_score for subscore in counted),
            raw_score=raw_score,
            check_score=record.result.score,
            points=adjustment.points,
            final_score=adjustment.final_score,
            is_reviewed=is_reviewed,
            days_late=lateness.days,
            is_lateness_open=bool(lateness.review_reason or entry.review_reason)
            and not is_reviewed,
            lms_due=entry.due,
            extension=copy.replace(extension, comment=""),
            attempt_digest=record.attempt_digest,
            review_reasons=blocking + reviewable if status in ("review", "ungraded") else [],
        )
        return Grade(
            student=entry.student,
            stem=entry.stem,
            status=status,
            score=score,
            max_score=total.max_score,
            raw_score=raw_score,
            penalty=penalty,
            adjustment=0 if score is None else sum_points([score, -raw_score, penalty]),
            subscores=subscores,
            question_scores=question_scores,
            result=record.result,
            source=record.source,
            submitted=submitted,
            marked_late=bool(record.marked_late),
            days_late=lateness.days,
            comments=[*filter(None, [extension.comment]), *adjustment.comments],
            review_reasons=total.review_reasons,
            is_acceptable=status == "review"
            and (bool(reviewable) or adjustment.final_score is not None),
            team=entry.team,
            attempts=record.attempts,
            attempt_index=record.attempt_index,
            total=total,
        )

    def _check_cache_keys(self, record: StudentRecord) -> list[str]:
        keys = {n: CacheKey(record.files_digest, d) for n, d in self.manifest.checks.items()}
        names = [name for name, key in keys.items() if record.cache_keys.get(name) != key]
        advice = "Grade again without --only and --student."
        return [f"Graded on older files or checks: {', '.join(names)}. {advice}"] if names else []


def load_finished_manifest(store: Store, course: Course) -> Manifest:
    """Return the manifest of `store`, with the late policy that `course` has for its assignment."""
    manifest = store.load_manifest()
    if manifest is None:
        raise GraderError(f"{store.root} is not an --out directory of `grader grade`.")
    if not manifest.finished:
        raise GraderError(f"Grading into {store.root} has not finished. Run it again.")
    if manifest.assignment in course.settings.assignments:
        manifest.late = course.get_late_policy(manifest.assignment)
    return manifest


def compute_inputs_digest(store: Store, manifest: Manifest, course: Course) -> str:
    """Return a digest of what the grades in `store` are derived from, except the records."""
    names = (ADJUSTMENTS_FILE, EXTENSIONS_FILE, MARKS_FILE)
    paths = [path for name in names for path in list_saved_copies(store.root / name)]
    if (journal_path := store.root / JOURNAL_FILE).exists():
        paths += filter(Path.exists, [journal_path, get_guides_path(course)])
    questions = [q for q in read_questions(course) if q.exercise in manifest.checks]
    # A stored policy has floats where one from course.toml may have ints.
    late = msgspec.convert(msgspec.to_builtins(manifest.late), LatePolicy | None)
    state = msgspec.json.encode(
        [manifest.assignment, late, manifest.checks, manifest.entries, questions]
    )
    return compute_digest(state, *(part for p in paths for part in (p.name, p.read_bytes())))


def build_student_index(entries: list[GradebookEntry]) -> StudentIndex:
    """Return an index of the students and teams of `entries`."""
    teams: dict[str, list[str]] = {}
    for entry in filter(lambda entry: not entry.has_team_conflict, entries):
        for label in {*entry.team_keys, entry.team} - {""}:
            teams.setdefault(label, []).append(entry.student.key)
    return StudentIndex((entry.student for entry in entries), teams)


def _get_time_id(extension: Extension) -> str:
    return f"submitted {extension.submitted.isoformat()}" if extension.submitted else ""
