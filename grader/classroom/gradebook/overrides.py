"""The instructor's override sheets. The grader changes only the rows that it is told to."""

import copy
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from datetime import time
from pathlib import Path

from msgspec import Struct

from grader.classroom.rosters.students import StudentIndex
from grader.classroom.sheets.sheet import Row, Sheet, list_saved_copies, write_sheet
from grader.classroom.sheets.values import CellValue
from grader.classroom.storage.store import ADJUSTMENTS_FILE, EXTENSIONS_FILE
from grader.errors import GraderError
from grader.model.late_policy import Extension
from grader.util.files import compute_digest, write_atomically

_VALUE_COLUMNS = {
    ADJUSTMENTS_FILE: ("points", "final_score", "reviewed"),
    EXTENSIONS_FILE: ("due", "extra_days", "submitted"),
}
_TRUE_VALUES = ("yes", "y", "x", "true")
_FALSE_VALUES = ("no", "false", "")


class Adjustment(Struct):
    """The instructor's manual changes to one student's grade.

    A decision's id changes when its row does, and a row that is added has a new one.
    """

    points: float = 0
    final_score: float | None = None
    comments: list[str] = []
    review_ids: list[str] = []  # One decision id for each row with `reviewed`.
    final_score_id: str = ""


def create_override_sheets(directory: Path) -> None:
    """Write each override sheet that `directory` lacks, with only a header row."""
    for name, columns in _VALUE_COLUMNS.items():
        if not list_saved_copies(directory / name):
            write_sheet(directory / name, [["student", *columns, "comment"]])


def read_adjustments(directory: Path, students: StudentIndex) -> dict[str, Adjustment]:
    """Return the adjustments in `directory` by key in `students`. A student's rows are summed."""
    adjustments: dict[str, Adjustment] = {}
    for row in _read_rows(directory / ADJUSTMENTS_FILE):
        points, final_score = row.parse_number("points"), row.parse_number("final_score")
        if row["reviewed"].casefold() not in _TRUE_VALUES + _FALSE_VALUES:
            raise row.make_error(f"{row['reviewed']!r} under 'reviewed' is neither yes nor no.")
        keys, decision_id = students.find_row_keys(row), compute_digest(row["comment"])[:8]
        for key in keys:
            adjustment = adjustments.setdefault(key, Adjustment())
            if final_score is not None and (final_score < 0 or adjustment.final_score is not None):
                raise row.make_error("a student can have one final_score, of 0 or more.")
            adjustment.points += points or 0
            adjustment.comments += filter(None, [row["comment"]])
            if final_score is not None:
                adjustment.final_score = final_score
                adjustment.final_score_id = f"final_score {final_score} {decision_id}"
            if adjustment.points and adjustment.final_score is not None:
                raise row.make_error(f"{key!r} has both points and a final_score. Keep one.")
            if row["reviewed"].casefold() in _TRUE_VALUES:
                prefix = f"reviewed {decision_id}"
                count = sum(other.startswith(prefix) for other in adjustment.review_ids)
                adjustment.review_ids.append(f"{prefix} {count}")
    return adjustments


def read_extensions(directory: Path, students: StudentIndex) -> dict[str, Extension]:
    """Return the extensions in `directory` by key in `students`.

    Teammates have one submission, so those without a row get the times, but not the comment.
    """
    extensions: dict[str, Extension] = {}
    for row in _read_rows(directory / EXTENSIONS_FILE):
        due, days = row.parse_time("due", time.max), row.parse_number("extra_days")
        submitted = row.parse_time("submitted")
        keys = students.find_row_keys(row)
        if repeated := extensions.keys() & keys:
            raise row.make_error(f"{min(repeated)!r} has a row already. Keep one.")
        if due and days:
            raise row.make_error("give either due or extra_days.")
        if not 0 <= (days or 0) <= 10_000:
            raise row.make_error("extra_days must lie between 0 and 10000.")
        if due is None and days is None and submitted is None:
            raise row.make_error("give due, extra_days or submitted.")
        extensions |= dict.fromkeys(keys, Extension(due, days or 0, submitted, row["comment"]))
    for key, extension in list(extensions.items()):
        for teammate in students.get_team_keys(key):
            extensions.setdefault(teammate, copy.replace(extension, comment=""))
    return extensions


def update_overrides(
    path: Path,
    students: StudentIndex,
    keys: Sequence[str],
    *,
    replaced: Mapping[str, CellValue] | None = None,
    appended: Mapping[str, CellValue] | None = None,
    add_missing: bool = False,
) -> None:
    """Change the override sheet `path`, or its workbook, for the `keys` in `students`.

    Their rows get the `replaced` cells, and each gets a new row with the `appended` cells. If
    `add_missing` is true, those without a row get one with the `replaced` cells.
    Raises GraderError, and changes nothing, if the sheet would then be invalid.
    """
    create_override_sheets(path.parent)
    sheets = [Sheet(saved, ["student"]) for saved in list_saved_copies(path)]
    contents = {}
    for sheet in [sheet for sheet in sheets if sheet.rows] or sheets[-1:]:
        changes: list[tuple[Row | None, Mapping[str, CellValue]]] = []
        listed_keys = set[str]()
        for row in sheet.rows:
            row_keys = set(students.find_row_keys(row))
            listed_keys |= row_keys
            if (
                replaced
                and row_keys & {*keys}
                and any(row[c] or v not in (None, "") for c, v in replaced.items())
            ):
                if not row_keys <= {*keys}:
                    raise row.make_error("this row is for a whole team. Change it in the sheet.")
                changes.append((row, replaced))
        changes += [(None, {"student": key, **appended}) for key in keys if appended]
        if add_missing and replaced:
            changes += [(None, {"student": k, **replaced}) for k in keys if k not in listed_keys]
        contents[sheet.path] = sheet.update_rows(changes)
    with tempfile.TemporaryDirectory() as scratch:
        for saved, content in contents.items():
            Path(scratch, saved.name).write_bytes(content)
        try:
            read_adjustments(Path(scratch), students)
            read_extensions(Path(scratch), students)
        except GraderError as error:
            raise GraderError(str(error).replace(scratch, str(path.parent))) from error
    for saved, content in contents.items():
        write_atomically(saved, content)


def _read_rows(path: Path) -> Iterator[Row]:
    """Yield the rows of the CSV file `path`, or of the workbook that is saved beside it."""
    columns = _VALUE_COLUMNS[path.name]
    sheets = [Sheet(saved, ["student"]) for saved in list_saved_copies(path)]
    sheets = [sheet for sheet in sheets if sheet.rows] or sheets
    contents = (
        [[row[c] for c in ("student", *columns, "comment")] for row in s.rows] for s in sheets
    )
    if len(sheets) > 1 and next(contents) != next(contents):
        raise GraderError(
            f"{sheets[0].path} and {sheets[1].path} have different rows. Keep one of the files."
        )
    for sheet in sheets[:1]:
        sheet.reject_misspelled_columns([*columns, "comment"])
        if not set(columns) & set(sheet.columns):
            raise GraderError(f"{sheet.path} needs one of the columns {', '.join(columns)}.")
        for row in sheet.rows:
            if sheet.separator == "," and row["comment"].isdecimal():
                raise row.make_error("the comment is a number. Write decimals like 2.5.")
            yield row
