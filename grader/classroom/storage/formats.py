"""The records that an output directory stores. A stored key never changes its name."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from grader.classroom.rosters.roster import RosterEntry
from grader.classroom.rosters.students import Student
from grader.model.late_policy import Extension, LatePolicy
from grader.model.result import Points, Result, sum_points

FORMAT = 2

type GradeStatus = Literal["graded", "missing", "review", "ungraded"]


class CacheKey(Struct, frozen=True):
    """The digests of the inputs from which one exercise's score was computed."""

    files_digest: str = field(name="files")
    checks_digest: str = field(name="checks")


class ReadDiagnostics(Struct, omit_defaults=True):
    """Diagnostics from reading a student's files."""

    error: str = field(default="", name="problem")  # What prevented reading any file.
    notes: list[str] = []
    attention: list[str] = []
    # The names of code files that only an earlier attempt has.
    omitted_files: list[str] = field(default_factory=list, name="left_behind")


class StoredAttempt(Struct, kw_only=True, omit_defaults=True):
    """One attempt that was read. Its files are in the archive that is named after `digest`."""

    digest: str
    source: str  # The entry name in the download.
    # Format 1 kept no file of an unreadable attempt. This names its archive once it is read again.
    reread_digest: str = ""
    submitted: datetime | None = None  # According to the download.
    roster_time: datetime | None = None  # According to the roster that came with these files.
    marked_late: bool | None = None
    is_draft: bool = False
    team: str = ""  # The team through which the student has it. Empty for their own upload.
    code_names: list[str] = []
    diagnostics: ReadDiagnostics = field(default_factory=ReadDiagnostics)
    order_reason: str = ""  # Why it may not be the latest, although it counts.
    download_id: str = ""  # A digest of the download's path. Empty if it came from format 1.
    download_time: float = 0  # When the download was saved, as a POSIX timestamp.

    @property
    def archive_digest(self) -> str:
        """The name of the archive that has the files."""
        return self.reread_digest or self.digest

    @property
    def time(self) -> datetime | None:
        """The submission time from either source."""
        return self.submitted or self.roster_time


class StudentRecord(Struct, kw_only=True):
    """One student's attempts and unredacted result. For the instructor only.

    The fields from `source` to `files_digest` describe the attempt that counts.
    """

    format: int = FORMAT
    student: Student
    has_submission: bool = field(default=True, name="handed_in")
    source: str = ""  # The entry name in the download. Equal for the members of a team.
    submitted: datetime | None = None
    marked_late: bool | None = None  # None if the LMS has no late flag.
    diagnostics: ReadDiagnostics = field(default_factory=ReadDiagnostics, name="remarks")
    files_digest: str = field(default="", name="files")  # Also covers `diagnostics`.
    cache_keys: dict[str, CacheKey] = field(default_factory=dict, name="stamps")  # By exercise.
    result: Result = field(default_factory=lambda: Result(score=0, max_score=0, checks=[]))
    error: str = field(default="", name="fault")  # Why the last job produced no result.
    attempts: list[StoredAttempt] = []  # In the order in which they were first read.
    attempt_index: int = 0  # Of the attempt that counts.

    @property
    def attempt(self) -> StoredAttempt | None:
        """The attempt that counts, if there is any."""
        return self.attempts[self.attempt_index] if self.attempts else None

    @property
    def attempt_digest(self) -> str:
        """The digest of the files that count, or "" if there is no attempt."""
        return self.attempt.digest if self.attempt else ""

    def compute_max_scores(self) -> dict[str, float]:
        """Return the maximum of each exercise that has a result."""
        groups = self.result.group_by_exercise().items()
        return {name: sum_points(check.max_score for check in checks) for name, checks in groups}


class GradebookEntry(Struct, kw_only=True, omit_defaults=True):
    """One row of the gradebook."""

    student: Student  # Merged with the roster's name and ids.
    stem: str = ""  # The stem of this student's files in the output directory.
    submitted: datetime | None = None  # According to the roster, as are the next four.
    due: datetime | None = None
    is_draft: bool = False
    has_no_upload: bool = False
    team: str = ""
    review_reason: str = field(default="", name="doubt")
    is_unlisted: bool = False  # There is a roster, and this submission matches no row of it.
    has_roster_key: bool = False  # The key is the roster's, because a team's upload gave none.
    has_team_conflict: bool = False  # Members uploaded different files, so they share nothing.
    team_keys: list[str] = []  # The keys of the submissions that are named after the team.
    inherited_stems: list[str] = []  # Of records whose attempts this student has yet to receive.


class Manifest(Struct, kw_only=True):
    """The state of the whole output directory."""

    format: int = FORMAT
    finished: bool = False
    assignment: str | None = None
    late: LatePolicy | None = None
    checks: dict[str, str] = {}  # The current digest of each exercise; "" until it is graded.
    max_scores: dict[str, Points] = {}  # By exercise, for students who have no result.
    entries: list[GradebookEntry] = field(default_factory=list, name="seats")
    roster: list[RosterEntry] = []
    scores: dict[str, float | None] = {}  # The published scores of format 1. Now in `Totals`.


class Total(Struct, kw_only=True, omit_defaults=True):
    """One student's published grade, with the inputs that explain a later change of it."""

    student: Student
    status: GradeStatus = "graded"
    score: float | None = None
    max_score: float = 0
    raw_score: float = 0
    check_score: float = 0
    points: float = 0  # From adjustments.csv, as is `final_score`.
    final_score: float | None = None
    is_reviewed: bool = False
    days_late: int | None = None
    is_lateness_open: bool = False  # The days late are not settled.
    lms_due: datetime | None = None
    extension: Extension = Extension()
    attempt_digest: str = ""
    review_reasons: list[str] = []


class Totals(Struct, kw_only=True):
    """The published grades, from which exports and the term's gradebook are made."""

    format: int = FORMAT
    inputs_digest: str = ""  # Of what they were derived from. Empty if migrated from format 1.
    late: LatePolicy | None = None
    checks: dict[str, str] = {}
    reminders: list[str] = []
    students: list[Total] = []


class Decisions(Struct, kw_only=True):
    """The digest of the attempt that each decision was made on, by student key and decision id."""

    format: int = FORMAT
    attempt_digests: dict[str, dict[str, str]] = {}
