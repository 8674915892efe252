"""The summary that `grader grade` shows after a run."""

from dataclasses import dataclass

from grader.classroom.batch.enrollment import Enrollment
from grader.classroom.gradebook.grades import Grade, Gradebook
from grader.classroom.lms.downloads import Download
from grader.classroom.sheets.values import format_number
from grader.classroom.summary import Summary
from grader.util.text import format_count


@dataclass
class RunSummaryBuilder:
    """Builds the summary of grading `download` one grade at a time, without retaining grades."""

    gradebook: Gradebook
    download: Download
    enrollment: Enrollment

    def __post_init__(self) -> None:
        self.summary = Summary()
        self._scores: list[float] = []
        self._needs_review, self._untimed_count, self._max_score = False, 0, 0.0
        for name in self.download.unassigned:
            self.summary.add_entry("Not graded, as it belongs to no student", name)
        for entry in filter(lambda entry: entry.is_unlisted, self.enrollment.entries):
            self.summary.add_entry("Graded, but not on the roster", entry.student.key)

    def add_grade(self, grade: Grade) -> None:
        """List `grade` under each heading that applies to it."""
        key, add_entry = grade.student.key, self.summary.add_entry
        if grade.score is not None:
            self._scores.append(grade.score)
        mark_reasons = self.gradebook.marks.get_review_reasons(grade.question_scores)
        awaits_marks = bool(mark_reasons) and grade.review_reasons == mark_reasons
        self._needs_review |= grade.status == "review" and not awaits_marks
        self._max_score = max(self._max_score, grade.max_score)
        reasons = " ".join(grade.review_reasons)
        if grade.status == "ungraded":
            add_entry("No score yet", key, reasons)
        elif awaits_marks:
            add_entry("Provisional until their written answers are marked", key, reasons)
        elif grade.status == "review":
            add_entry("To review", key, reasons)
        elif grade.status == "missing":
            add_entry("No submission", key)
        if timeouts := [check.name for check in grade.result.checks if check.status == "timeout"]:
            seconds = self.gradebook.course.settings.limits.seconds
            remedy = f"to allow slower code, raise limits.seconds in course.toml from {seconds:g}"
            add_entry(f"Timeouts; {remedy}", key, ", ".join(timeouts))
        if grade.source and not self.enrollment.is_in_download(key):
            add_entry("Kept from an earlier download (to drop, delete its file in records/)", key)
        elif grade.attempts and grade.attempts[grade.attempt_index].download_id not in (
            "",
            self.download.path_digest,
        ):
            add_entry("An attempt from another download counts; see attempts.csv", key)
        if grade.days_late is None and grade.source and not grade.marked_late:
            self._untimed_count += not grade.submitted
        if grade.marked_late and not self.gradebook.manifest.late:
            add_entry("Marked late, with no penalty as course.toml sets no `due`", key)

    def build_summary(self, graded_count: int) -> Summary:
        """Return the summary of a run that graded `graded_count` students."""
        store, late = self.gradebook.store, self.gradebook.manifest.late
        lines = self.gradebook.marks.get_reminders()
        course, manifest = self.gradebook.course, self.gradebook.manifest
        others = [name for name in course.exercises if name not in manifest.checks]
        if others and not course.settings.assignments:
            exercises = ", ".join(manifest.checks)
            lines.append(f"This directory has {exercises}. To add an exercise, pass --only.")
        if course.settings.gradebook.slip_days and late:
            lines.append("Scores are before slip days, which `gradebook` and `export` apply.")
        if late and self._untimed_count:
            lines.append(
                f"No time is known for {format_count(self._untimed_count, 'submission')}, so "
                "no late penalty applies. Enter `submitted` in extensions.csv for late work."
            )
        if self.gradebook.extensions and not late:
            lines.append("extensions.csv has no effect, as course.toml sets no `due`.")
        if self._needs_review:
            lines.append(
                "A score to review is provisional and is not exported. To accept it, put yes "
                "under `reviewed` in adjustments.csv; to replace it, give a `final_score`."
            )
        source = f" from {self.download.lms}" if self.download.lms else ""
        students = format_count(len(self.gradebook), "student")
        prefix = f"{manifest.assignment}: " if manifest.assignment else ""
        headline = f"{prefix}{students}{source}, {graded_count} graded in this run."
        if scores := self._scores:
            mean = format_number(sum(scores) / len(scores), 1)
            headline += f" Mean {mean} of {format_number(self._max_score)}."
        self.summary.headline = "\n".join([*lines, headline, f"Grades: {store.grades_path}"])
        return self.summary
