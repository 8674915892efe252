"""Reading the mark sheet, and telling an instructor's edits from what the grader wrote in it."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from grader.classroom.rosters.students import StudentIndex
from grader.classroom.sheets.sheet import Row, Sheet, list_saved_copies
from grader.classroom.sheets.values import format_number
from grader.classroom.storage.journal import Journal
from grader.classroom.storage.store import MARKS_FILE
from grader.errors import GraderError
from grader.model.questions import Question
from grader.util.files import compute_digest, write_atomically
from grader.util.text import escape_control_characters

COLUMNS = ("question", "student", "answer", "mark", "out_of", "comment", "changed", "marked_answer")
# Identifies a row's student, question and answer version, in a form that no spreadsheet converts to
# a number or date. It is the last column, so that an unquoted comma in a row is detected.
ROW_ID = "row_id"

type AnswerKey = tuple[str, str]  # A question's id and a student's key.

_ROW_ID = re.compile(
    r"r([0-9a-f]{12})-([0-9a-f]{8})-([0-9a-f]{16}|[0-9a-f]{8})"
    r"(?:-(\d{1,16})-([0-9a-f]{8})-([0-9a-f]{8}))?"
)
_FALSE_VALUES = ("", "no", "n", "false", "0")


def hash_mark(mark: float | None) -> str:
    """Return a digest of the cell `mark`."""
    return compute_digest("" if mark is None else format_number(mark))[:8]


def hash_comment(comment: str) -> str:
    """Return a digest of the cell `comment`, without what writing and reading a sheet changes."""
    text = unicodedata.normalize("NFC", escape_control_characters(comment.replace("\r", "")))
    return compute_digest(*text.split())[:8]


class RowOrigin(Struct, frozen=True):
    """The journal revision that a row was written from, and digests of the cells as written."""

    revision: int = 0
    mark_digest: str = hash_mark(None)
    comment_digest: str = hash_comment("")


class SheetEntry(Struct, frozen=True):
    """The content of one row."""

    mark: float | None = None
    comment: str = ""
    answer_digest: str = ""  # Of the answer in the row. Empty in a manually added row.
    changed: bool = False
    origin: RowOrigin = RowOrigin()

    @property
    def is_filled(self) -> bool:
        """Whether the row has a mark or a comment, or stands for one made in the browser."""
        return self.mark is not None or bool(self.comment or self.origin.revision)

    @property
    def is_mark_edited(self) -> bool:
        """Whether the mark was entered in the sheet."""
        return hash_mark(self.mark) != self.origin.mark_digest

    @property
    def is_comment_edited(self) -> bool:
        """Whether the comment was entered in the sheet."""
        return hash_comment(self.comment) != self.origin.comment_digest

    def hash_edits(self) -> str:
        """Return a digest of the mark and comment, or "" if the grader wrote both."""
        is_edited = self.is_mark_edited or self.is_comment_edited
        return hash_mark(self.mark) + hash_comment(self.comment) if is_edited else ""


def make_row_id(key: str, question: Question, answer_digest: str, origin: RowOrigin) -> str:
    """Return the `row_id` cell for the student `key`, `question`, `answer_digest` and `origin`."""
    suffix = f"-{origin.revision}-{origin.mark_digest}-{origin.comment_digest}"
    prefix = f"r{hash_key(key)}-{_hash_question(question)}-{answer_digest}"
    return prefix + suffix if origin.revision else prefix


class MarkSheet:
    """The sheet in `directory` for `questions` and `students`, as it was when it was read."""

    def __init__(
        self, directory: Path, questions: list[Question], students: StudentIndex, journal: Journal
    ) -> None:
        self._questions, self._students = questions, students
        paths = list_saved_copies(directory / MARKS_FILE) if questions else []
        self.path = directory / MARKS_FILE
        self.table: Sheet | None = None
        # Every row, with its key, or None if its student or question is gone.
        self.rows: list[tuple[AnswerKey | None, SheetEntry, Row]] = []
        self.entries: dict[AnswerKey, SheetEntry] = {}  # Of the filled rows.
        self._digest = ""
        for self.path in paths:  # A workbook replaces the CSV file that it was saved from.
            self._digest = self._hash_file()
            self.table = self._read_table()
            self.rows = list(self._parse_rows(self.table))
            entries = {key: entry for key, entry, _ in self.rows if key and entry.is_filled}
            for key, entry in self.entries.items():
                kept = entries.get(key, SheetEntry())
                replaced = (
                    journal.assessments[key][1].replaced_cells if key in journal.assessments else ()
                )
                is_copied = (entry.mark, entry.comment) == (kept.mark, kept.comment)
                if not is_copied and entry.hash_edits() not in ("", *replaced):
                    raise GraderError(
                        f"{paths[0]} has marks that differ from those in {self.path}. "
                        "Keep one of the files."
                    )
            self.entries = entries

    def replace_content(self, content: bytes) -> None:
        """Write `content` to the file. Raises GraderError if it was saved since it was read."""
        if self._hash_file() != self._digest:
            raise GraderError(f"{self.path} was saved while it was being updated. Try again.")
        write_atomically(self.path, content)

    def _hash_file(self) -> str:
        return compute_digest(self.path.read_bytes()) if self.path.exists() else ""

    def _read_table(self) -> Sheet:
        """Read the file and validate its columns."""
        sheet = Sheet(self.path, ["question", "student", "mark"])
        sheet.reject_misspelled_columns([*COLUMNS, ROW_ID])
        for column in ("question", "student", "mark", "changed", ROW_ID):
            if sheet.find_column(column) is None:
                raise GraderError(f"{self.path} lacks the column {column!r}. Restore it.")
        return sheet

    def _parse_rows(self, sheet: Sheet) -> Iterator[tuple[AnswerKey | None, SheetEntry, Row]]:
        # A row from before the teams were known names the team's submission.
        keys = {hash_key(label): members[0] for label, members in self._students.teams.items()}
        keys |= {hash_key(student.key): student.key for student in self._students.students}
        questions = {_hash_question(question): question for question in self._questions}
        by_id = {question.id: question for question in self._questions}
        filled_lines: dict[AnswerKey, int] = {}
        for row in sheet.rows:
            question = by_id.get(row["question"].casefold())
            if match := _ROW_ID.fullmatch(row[ROW_ID].casefold()):
                key, named_key = keys.get(match[1]), keys.get(hash_key(row["student"]))
                if named_key not in (None, key) or question not in (None, questions.get(match[2])):
                    raise row.make_error(
                        f"its {ROW_ID} belongs to another row. Were only some columns sorted? "
                        f"In a row that you add, leave {ROW_ID} empty."
                    )
                question = questions.get(match[2])
            elif row[ROW_ID]:
                raise row.make_error(f"{row[ROW_ID][:60]!r} is not a {ROW_ID}. Restore it.")
            elif row["mark"] or row["comment"]:
                key = self._students.find_row_keys(row)[0]
                if question is None:
                    raise row.make_error(f"no graded question has the id {row['question'][:60]!r}.")
            else:
                key = None
            entry = _parse_entry(row, question, match)
            answer_key = (question.id, key) if question and key is not None else None
            if answer_key and entry.is_filled:
                first_line = filled_lines.setdefault(answer_key, row.line_number)
                if first_line != row.line_number:
                    raise row.make_error(f"line {first_line} marks the same answer. Keep one.")
            yield answer_key, entry, row


def _parse_entry(row: Row, question: Question | None, row_id: re.Match[str] | None) -> SheetEntry:
    origin = (
        RowOrigin(int(row_id[4]), row_id[5], row_id[6]) if row_id and row_id[4] else RowOrigin()
    )
    changed = row["changed"].casefold() not in _FALSE_VALUES
    mark, answer_digest = row.parse_number("mark"), row_id[3] if row_id else ""
    entry = SheetEntry(mark, row["comment"], answer_digest, changed, origin)
    if question and mark is not None and not 0 <= mark <= question.points and entry.is_mark_edited:
        maximum = format_number(question.points)
        raise row.make_error(f"the mark {row['mark']} is not between 0 and {maximum}.")
    return entry


def hash_key(key: str) -> str:
    """Return an id for the student `key` that does not show who they are."""
    return compute_digest(key)[:12]


def _hash_question(question: Question) -> str:
    return compute_digest(question.id)[:8]
