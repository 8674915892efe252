"""Building gradebook entries from the download, the previous run and the roster."""

import contextlib
import copy
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import chain, count

from grader.classroom.lms.downloads import AttemptHistory, Download
from grader.classroom.rosters.roster import RosterEntry
from grader.classroom.rosters.students import Student, match_students
from grader.classroom.rosters.teams import RosterMatch, match_roster
from grader.classroom.storage.formats import GradebookEntry
from grader.classroom.storage.store import Store, allocate_stem, compute_attempt_digest
from grader.errors import SubmissionError
from grader.util.text import format_count


@dataclass
class Enrollment:
    """The gradebook's entries, sorted by key, and what the download has for each key."""

    entries: list[GradebookEntry] = field(default_factory=list)
    own_histories: dict[str, AttemptHistory] = field(default_factory=dict)
    team_histories: dict[str, list[AttemptHistory]] = field(default_factory=dict)

    def is_in_download(self, key: str) -> bool:
        """Return whether the download has work by the student `key` or by their team."""
        return key in self.own_histories or bool(self.team_histories.get(key))


def enroll_students(
    download: Download, previous: list[GradebookEntry], roster: list[RosterEntry], store: Store
) -> Enrollment:
    """Return the entries for `download`, `roster`, and the `previous` ones with work in `store`."""
    return _EnrollmentBuilder(download, previous, store).build_enrollment(roster)


class _EnrollmentBuilder:
    def __init__(self, download: Download, previous: list[GradebookEntry], store: Store) -> None:
        self._previous = {entry.student.key: entry for entry in previous}
        self._stored_keys: set[str] = set()
        self._own_digests: dict[str, str] = {}  # Of stored attempts that no team supplied.
        self._students: dict[str, Student] = {}  # The submissions to match, by key.
        self._members: dict[str, Student] = {}  # Students who first had work through a team.
        for key, entry in self._previous.items():
            record = store.load_record(entry.stem)
            if record and record.attempt:
                self._stored_keys.add(key)
                if not record.attempt.team:
                    self._own_digests[key] = record.attempt.digest
                if not entry.has_roster_key:
                    self._students[key] = record.student
            if entry.has_roster_key and (key in self._stored_keys or entry.inherited_stems):
                self._members[key] = entry.student
        # A student who changed their name keeps their key.
        keys = {(s.lms, s.lms_id): s.key for s in self._students.values() if s.lms_id}
        self._histories: dict[str, AttemptHistory] = {}
        for key, history in download.histories.items():
            student = history.latest.student
            old_key = keys.get((student.lms, student.lms_id), key)
            if old_key not in download.histories and old_key not in self._histories:
                key = old_key
            self._histories[key], self._students[key] = history, copy.replace(student, key=key)
        self._entries: dict[str, GradebookEntry] = {}
        self._enrollment = Enrollment()

    def build_enrollment(self, roster: list[RosterEntry]) -> Enrollment:
        match = match_roster(roster, list(self._students.values()))
        members = match_students([e.student for e in roster], list(self._members.values()))
        matched = {s.key for s in chain(match.own.values(), *match.by_team.values())}
        for key in self._students.keys() - matched:
            entry = GradebookEntry(student=self._students[key], is_unlisted=bool(roster))
            self._add_entry(entry, key)
        for key in self._members.keys() - {s.key for s in members.values()} - self._entries.keys():
            self._entries[key] = copy.replace(self._previous[key], team="", review_reason="")

        unlisted = sorted(self._students.keys() - matched)
        reserved_keys = self._students.keys() | self._members.keys()
        teams: dict[str, list[GradebookEntry]] = {}
        for index, listed in enumerate(roster):
            own, member = match.own.get(index), members.get(index)
            student = _merge_identities(own, listed.student) if own else listed.student
            known = member or own
            key = known.key if known else _make_unique_key(student.key, reserved_keys)
            reserved_keys.add(key)
            entry = GradebookEntry(
                student=copy.replace(student, key=key),
                submitted=listed.submitted,
                due=listed.due,
                is_draft=listed.is_draft,
                has_no_upload=listed.has_no_upload,
                team=listed.team or "",
                has_roster_key=bool(member or (listed.team and not own)),
            )
            self._add_entry(entry, own.key if own else None)
            if not known:
                entry.review_reason = _describe_missing(listed, unlisted, match)
            if listed.team:
                teams.setdefault(listed.team, []).append(entry)
        for team, entries in teams.items():
            self._share_work(entries, [student.key for student in match.by_team.get(team, [])])

        used_stems = {entry.stem.casefold() for entry in self._previous.values()}
        for key, entry in sorted(self._entries.items()):
            old = self._previous.get(key)
            entry.stem = old.stem if old else allocate_stem(key, used_stems)
            self._enrollment.entries.append(entry)
        return self._enrollment

    def _add_entry(self, entry: GradebookEntry, submission_key: str | None) -> None:
        self._entries[entry.student.key] = entry
        if submission_key in self._histories:
            self._enrollment.own_histories[entry.student.key] = self._histories[submission_key]

    def _share_work(self, entries: list[GradebookEntry], team_keys: list[str]) -> None:
        """Give `entries`, one team, the submissions `team_keys` and each other's uploads."""
        own_histories = self._enrollment.own_histories
        keys = [entry.student.key for entry in entries]
        uploaders = [key for key in keys if key in own_histories or key in self._own_digests]
        has_conflict = len(uploaders) > 1 and len(set(map(self._get_own_digest, uploaders))) > 1
        stored_keys = [key for key in [*keys, *team_keys] if key in self._stored_keys]
        for entry in entries:
            key, old = entry.student.key, self._previous.get(entry.student.key)
            histories = [self._histories[name] for name in team_keys if name in self._histories]
            if key not in uploaders or not has_conflict:
                histories += [own_histories[k] for k in keys if k in own_histories and k != key]
            self._enrollment.team_histories[key] = histories
            is_same_team = old is not None and old.team == entry.team
            old_keys = old.team_keys if old and is_same_team else []
            entry.team_keys = sorted({*team_keys, *old_keys})
            if key not in self._stored_keys:
                stems = [self._previous[stored_key].stem for stored_key in stored_keys]
                entry.inherited_stems = stems or (old.inherited_stems if old else [])
            if histories or entry.inherited_stems:
                entry.review_reason = ""
            if has_conflict:
                entry.has_team_conflict = True
                entry.review_reason = (
                    f"{' and '.join(uploaders[:3])}, of team {entry.team}, uploaded different "
                    "files, and each was graded on their own. If the work is individual, set "
                    "`teams = false` for the assignment, or empty the roster's team column."
                )

    def _get_own_digest(self, key: str) -> str:
        if history := self._enrollment.own_histories.get(key):
            with contextlib.suppress(SubmissionError):
                return compute_attempt_digest(history.latest.read_files([]), "")
        return self._own_digests.get(key, key)


def _merge_identities(student: Student, listed: Student) -> Student:
    base = student if student.lms_id else listed  # Supplies the LMS and its id.
    ids = tuple(dict.fromkeys(student.ids + listed.ids))
    return copy.replace(base, key=student.key, name=listed.name or student.name, ids=ids)


def _make_unique_key(key: str, used_keys: Collection[str]) -> str:
    candidates = chain([key], (f"{key} ({number})" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in used_keys)


def _describe_missing(listed: RosterEntry, unlisted: list[str], match: RosterMatch) -> str:
    """Return why the 0 of `listed`, who has no submission, needs review, or ""."""
    if unlisted:
        return (
            f"No submission was found, but it may be among "
            f"{format_count(len(unlisted), 'submission')} under a name that is not on the roster, "
            f"such as {unlisted[0]}."
        )
    if match.possible_teams:
        return (
            f"No submission was found, but {match.possible_teams[0].key} may be a team's. "
            "If so, pass Canvas's group export, or a sheet with a `team` column, as --roster."
        )
    if listed.submitted and listed.student.lms == "Moodle":
        return "The worksheet shows a submission, but the download has none. Download it again."
    return ""
