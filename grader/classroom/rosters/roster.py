"""Reading lists of students: the instructor's own roster, or an LMS grade sheet."""

import copy
import re
import unicodedata
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from grader.classroom.rosters import moodle
from grader.classroom.rosters.students import Student, is_test_student
from grader.classroom.sheets.sheet import Row, Sheet
from grader.errors import GraderError

_IDS = (
    *("student", "username", "user_name", "login", "sis_login_id", "id", "student_id", "sid"),
    *("sis_user_id", "orgdefinedid", "org_defined_id", "id_number", "student_number"),
    *("email", "e_mail", "email_address", "login_id", "user_id"),
)
_FULL_NAMES = ("name", "full_name", "student_name")
_FIRST_NAMES = ("first_name", "firstname", "given_name")
_LAST_NAMES = ("last_name", "lastname", "surname", "family_name")
# Not "group", which outside Moodle's worksheet is often a section of the class.
_TEAMS = ("team", "team_name", "group_name")
_KNOWN_COLUMNS = dict.fromkeys(
    ("student", "name", *_IDS, *_FULL_NAMES, *_LAST_NAMES, "canvas_user_id", *moodle.KNOWN_COLUMNS)
)
_FOOTER_ROW = re.compile(r"(?i)\W*|(totals?|sum|average):?[\d\s.,]*")  # Separator lines and totals.
_NO_TEAM = re.compile(r"(?i)\W*|n/?a|none|no (team|group)")


class RosterEntry(Struct, frozen=True, omit_defaults=True):
    """A student on the roster, with what the roster says about their submission."""

    student: Student
    submitted: datetime | None = None
    team: str | None = None  # Empty for no team. None if the roster has no column for teams.
    due: datetime | None = None  # From Moodle, with any extension granted there.
    is_draft: bool = False
    has_no_upload: bool = False  # Moodle had no files when the worksheet was downloaded.


class RosterSheet(Sheet):
    """A sheet with one row per student. `lms` names the LMS that wrote it, or is empty."""

    def __init__(self, path: Path, *, expect_moodle: bool = False) -> None:
        """Read `path`. Pass `expect_moodle` for a Moodle worksheet with translated titles."""
        super().__init__(path, () if expect_moodle else _KNOWN_COLUMNS)
        if (expect_moodle and moodle.has_identifiers(self)) or moodle.is_translated_worksheet(self):
            moodle.translate_columns(self)
            self.lms = "Moodle"
        else:
            self.lms = self._detect_lms()

    def read_entries(self) -> list[tuple[Row, RosterEntry]]:
        """Return each row that describes a student, with that student and their team."""
        is_moodle = self.lms == "Moodle"
        titles = ("group", *_TEAMS) if is_moodle else _TEAMS
        team_column = next((title for title in titles if title in self.columns), None)
        entries, spellings = [], dict[str, str]()
        for row in self.rows:
            is_footer = _FOOTER_ROW.fullmatch("".join(row.cells).strip())
            if not is_footer and (student := self._parse_student(row)):
                team = team_column and row[team_column]
                if team:  # A team's name may be typed differently in each row.
                    label = " ".join(unicodedata.normalize("NFKC", team).casefold().split())
                    team = spellings.setdefault(re.sub(r"\.0?$", "", label), team)
                    team = "" if _NO_TEAM.fullmatch(team) else team
                is_draft = is_moodle and moodle.is_draft(row)
                entries.append((row, RosterEntry(student, team=team, is_draft=is_draft)))
        return entries

    def _detect_lms(self) -> str:
        columns = set(self.columns)
        is_gradebook = {"id", "section"} <= columns and {"student", "lastname"} & columns
        if is_gradebook or "canvas_user_id" in columns:
            return "Canvas"
        if "identifier" in columns and {"grade", "full_name", "status"} & columns:
            return "Moodle"
        if any(re.search(r"\|\d+$|\[Total Pts", title) for title in self.titles):
            return "Blackboard"
        if "end_of_line_indicator" in columns or any("_points_grade" in c for c in columns):
            return "Brightspace"
        return ""

    def _parse_student(self, row: Row) -> Student | None:
        def get_first(columns: tuple[str, ...]) -> str:
            return next(filter(None, (row[column] for column in columns)), "")

        name = (
            get_first(_FULL_NAMES) or f"{get_first(_FIRST_NAMES)} {get_first(_LAST_NAMES)}".strip()
        )
        ids = {column: row[column] for column in _IDS}
        lms_id = ""
        if self.lms == "Canvas":
            name, lms_id = ids.pop("student") or name, ids.pop("id") or row["canvas_user_id"]
            if not lms_id and (not name or "points possible" in name.casefold()):
                return None  # Assignment metadata below the header, or a group without members.
            if is_test_student(name):
                return None
        elif self.lms == "Moodle":
            lms_id = re.sub(r"^\D*", "", row["identifier"] or row[0])
        elif self.lms == "Blackboard":
            lms_id = row["username"]
        identifiers = tuple(
            dict.fromkeys(filter(None, (i.removeprefix("#") for i in ids.values())))
        )
        key = identifiers[0] if identifiers else "_".join(filter(None, [name, lms_id]))
        if not key:
            raise row.make_error("this row has no name and no id.")
        return Student(key, name, self.lms, lms_id.removesuffix(".0"), identifiers)


def read_roster(path: Path) -> list[RosterEntry]:
    """Return the entries of the roster at `path`. Raises GraderError if it has none."""
    sheet = RosterSheet(path)
    if sheet.lms == "Moodle":
        moodle.require_known_columns(sheet)
    roster: list[RosterEntry] = []
    teams: dict[Student, str | None] = {}
    for row, entry in sheet.read_entries():
        student = entry.student
        # A repeated id is one student in two sections. A repeated name may be two students.
        if student in teams and (student.ids or student.lms_id):
            if teams[student] != entry.team:
                raise row.make_error(
                    f"{student.key!r} is also in team {teams[student]!r}. Keep one."
                )
            continue
        teams[student] = entry.team
        submitted = moodle.parse_submitted(row) or row.parse_time("submitted")
        due = moodle.parse_due(row) if sheet.lms == "Moodle" else None
        has_no_upload = moodle.has_times(sheet) and not submitted
        roster.append(
            copy.replace(entry, submitted=submitted, due=due, has_no_upload=has_no_upload)
        )
    if not roster:
        raise GraderError(f"{path} lists no students. Add a row for each.")
    return roster
