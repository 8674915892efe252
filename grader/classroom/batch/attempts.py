"""Storing every attempt of a student, and choosing the one that counts."""

import copy
from dataclasses import dataclass

import msgspec

from grader.classroom.batch.enrollment import Enrollment
from grader.classroom.lms.downloads import AttemptHistory, Download, list_code_names
from grader.classroom.lms.layouts import Attempt, parse_upload_id
from grader.classroom.sheets.values import to_timestamp
from grader.classroom.storage.formats import (
    GradebookEntry,
    ReadDiagnostics,
    StoredAttempt,
    StudentRecord,
)
from grader.classroom.storage.store import Store, compute_attempt_digest
from grader.errors import SubmissionError
from grader.util.files import compute_digest

_COUNT_NOTE = "The latest of {} attempts counts."


@dataclass
class AttemptReader:
    """Adds the attempts that `download` has for the students of `enrollment` to `store`."""

    store: Store
    download: Download
    enrollment: Enrollment

    def build_record(self, entry: GradebookEntry, old: StudentRecord | None) -> StudentRecord:
        """Return the record for `entry`, without a result. It has the attempts of `old` too."""
        key = entry.student.key
        record = StudentRecord(student=old.student if old and old.attempts else entry.student)
        if old:
            record.attempts = [copy.copy(attempt) for attempt in old.attempts]
            record.attempt_index = old.attempt_index
        for stem in entry.inherited_stems:
            if (source := self.store.load_record(stem)) and source.attempt:
                copies = [copy.replace(a, team=entry.team) for a in source.attempts]
                copies.append(copies.pop(source.attempt_index))
                self._merge_attempts(record, entry, copies)
        for history in self.enrollment.team_histories.get(key, []):
            self._merge_attempts(record, entry, self._read_history(history, entry.team))
        if own_history := self.enrollment.own_histories.get(key):
            self._merge_attempts(record, entry, self._read_history(own_history, ""))
            record.student = copy.replace(own_history.latest.student, key=key)
        if record.attempt is None:
            record.has_submission = False
            record.diagnostics = ReadDiagnostics(error="Nothing was submitted.")
            return record
        if not self.enrollment.is_in_download(key):
            _apply_roster(record.attempt, record.attempts, entry)
        _describe_attempt(record, record.attempt, entry)
        return record

    def _read_history(self, history: AttemptHistory, team: str) -> list[StoredAttempt]:
        return [self._read_attempt(attempt, team) for attempt in [*history.earlier, history.latest]]

    def _read_attempt(self, attempt: Attempt, team: str) -> StoredAttempt:
        diagnostics = ReadDiagnostics(attention=list(attempt.review_reasons))
        code_names = []
        try:
            files = attempt.read_files(diagnostics.notes)
            code_names = list_code_names(attempt)
        except SubmissionError as error:
            files, diagnostics.error = attempt.read_raw_files(), str(error)
            diagnostics.attention.append(diagnostics.error)
        digest = compute_attempt_digest(files, diagnostics.error)
        self.store.save_attempt(digest, files)
        return StoredAttempt(
            digest=digest,
            source=attempt.source,
            submitted=attempt.submitted,
            marked_late=attempt.marked_late,
            team=team,
            code_names=code_names,
            diagnostics=diagnostics,
            download_id=self.download.path_digest,
            download_time=self.download.saved_time,
        )

    def _merge_attempts(
        self, record: StudentRecord, entry: GradebookEntry, attempts: list[StoredAttempt]
    ) -> None:
        """Add `attempts`, whose last is the latest of them, to `record`, and update its index."""
        current, known_count = record.attempt, len(record.attempts)
        *_, index = [_add_attempt(record.attempts, attempt) for attempt in attempts]
        candidate = record.attempts[index]
        _apply_roster(candidate, record.attempts, entry)
        is_former_team = current is not None and current.team not in ("", entry.team)
        if (
            current is None
            or is_former_team
            or self._is_later(candidate, current, index < known_count)
        ):
            record.attempt_index = index
        # A worksheet that came afterwards may show that another attempt is later still.
        if (counted := record.attempts[record.attempt_index]).time:
            record.attempt_index = max(
                (i for i, a in enumerate(record.attempts) if a.team in ("", counted.team)),
                key=lambda i: (to_timestamp(record.attempts[i].time), i == record.attempt_index),
            )

    def _is_later(self, candidate: StoredAttempt, current: StoredAttempt, is_known: bool) -> bool:
        """Return whether `candidate` replaces `current`. `is_known` if it was read before."""
        for get_order in (lambda a: to_timestamp(a.time), lambda a: parse_upload_id(a.source)):
            new, old = get_order(candidate), get_order(current)
            if new and old and new != old:
                candidate.order_reason = current.order_reason = ""
                return bool(new > old)
        is_same_download = current.download_id == self.download.path_digest
        if is_known:  # An older download, unless the instructor's own directory was changed back.
            return is_same_download and not self.download.lms
        if not is_same_download and candidate.download_time < current.download_time:
            current.order_reason = (
                f"No time shows which attempt is later. {current.source} counts, because the "
                "download with the other one was saved earlier. See attempts.csv."
            )
            return False
        if current.submitted and not candidate.time and not candidate.diagnostics.attention:
            candidate.order_reason = (
                f"No time shows whether {candidate.source}, which was graded, is later than "
                f"{current.source}."
            )
        return True


def _add_attempt(attempts: list[StoredAttempt], new: StoredAttempt) -> int:
    """Append `new` to `attempts`, or update its earlier copy there. Return its index."""
    for index, old in enumerate(attempts):
        is_unarchived = not old.download_id and old.diagnostics.error and new.diagnostics.error
        if old.submitted == new.submitted and (old.archive_digest == new.digest or is_unarchived):
            if old.digest != new.digest:
                old.reread_digest = new.digest
            old.team = old.team and new.team
            if parse_upload_id(new.source) >= parse_upload_id(old.source):
                old.source, old.marked_late = new.source, new.marked_late
                old.diagnostics, old.code_names = new.diagnostics, new.code_names
            old.download_id = new.download_id
            old.download_time = old.download_time or new.download_time
            return index
    attempts.append(new)
    return len(attempts) - 1


def _apply_roster(
    attempt: StoredAttempt, attempts: list[StoredAttempt], entry: GradebookEntry
) -> None:
    """Give `attempt` the roster's time and status, unless they describe another of `attempts`."""
    time = entry.submitted
    others = (a for a in attempts if a is not attempt and a.team in ("", entry.team))
    if time != attempt.roster_time and time and any(a.roster_time == time for a in others):
        return
    is_older = to_timestamp(time) < to_timestamp(attempt.roster_time)
    # Moodle's times only increase, but instructors correct those in their own roster.
    if not (is_older and (entry.student.lms == "Moodle" or time is None)):
        attempt.roster_time, attempt.is_draft = time, entry.is_draft


def _describe_attempt(record: StudentRecord, attempt: StoredAttempt, entry: GradebookEntry) -> None:
    """Fill in the fields of `record` that describe `attempt`, the one that counts."""
    record.source, record.submitted = attempt.source, attempt.submitted
    record.marked_late = attempt.marked_late
    attempts = [other for other in record.attempts if other.team in ("", attempt.team)]
    diagnostics = record.diagnostics = copy.deepcopy(attempt.diagnostics)
    if len(attempts) > 1:
        notes = [note for note in diagnostics.notes if not note.startswith(_COUNT_NOTE[:14])]
        diagnostics.notes = [_COUNT_NOTE.format(len(attempts)), *notes]
    names = {name for other in attempts for name in other.code_names} - {*attempt.code_names}
    diagnostics.omitted_files = sorted(names.union(diagnostics.omitted_files))
    diagnostics.attention += filter(None, [attempt.order_reason])
    if attempt.team not in ("", entry.team):
        diagnostics.attention.append(
            f"The work is that of team {attempt.team}, but the roster no longer lists that team."
        )
    record.files_digest = compute_digest(msgspec.json.encode(diagnostics), attempt.digest)
