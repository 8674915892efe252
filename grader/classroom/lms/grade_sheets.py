"""Locating the grade column and its maximum in an LMS grade sheet."""

import re
from pathlib import Path

from grader.classroom.rosters.roster import RosterSheet
from grader.classroom.rosters.students import compact_name
from grader.classroom.sheets.values import parse_points, try_parse
from grader.errors import GraderError

# The title pattern of a column that accepts points, by LMS.
_GRADE_COLUMNS = {
    "Canvas": r"(?P<title>.*) \(\d+\)",
    "": r"Assignment: (?P<title>.*?)(?: \(Real\))?",  # The export of Moodle's gradebook.
    "Blackboard": r"(?P<title>.*?) *(?:\[.*\])? *\|\d+",
    "Brightspace": r"(?P<title>.*?) Points Grade(?: <.*>)?",
}
# Blackboard computes these columns, and ignores what is uploaded to them.
_CALCULATED = re.compile(r"(?i)(Weighted Total|Total|Overall Grade) *[\[|]|.*\[Total Pts: up to ")
_MAXIMUM_IN_TITLE = re.compile(r"(?i)(?:Total Pts: |MaxPoints:)(\d(?:[\d.,'\s]*\d)?)( Percentage)?")


def read_grade_sheet(path: Path, *, from_moodle: bool) -> RosterSheet:
    """Read the sheet at `path`. `from_moodle` also accepts a translated Moodle worksheet."""
    if from_moodle:
        sheet = RosterSheet(path, expect_moodle=True)
        if sheet.lms == "Moodle":
            return sheet
    return RosterSheet(path)


def find_grade_column(sheet: RosterSheet, query: str | None, assignment: str = "") -> int:
    """Return the index of the one column of `sheet` that `query` names.

    If `query` is None, that is the only grade column, or the one named like `assignment`.
    """
    pattern = re.compile(_GRADE_COLUMNS.get(sheet.lms, "(?!)"), re.IGNORECASE)
    titles = {i: title for i, title in enumerate(sheet.titles) if not _CALCULATED.match(title)}
    names = {i: match["title"] for i in titles if (match := pattern.fullmatch(titles[i]))}
    if sheet.lms == "Moodle":
        names = {i: titles[i] for i in titles if sheet.columns[i] == "grade"}
    matches = list(names)
    if query is not None or (assignment and len(matches) != 1):
        text = (assignment if query is None else query).casefold()
        matches = (
            [i for i in titles if titles[i].casefold() == text]
            or [i for i in names if names[i].casefold() == text]
            or [i for i in names if compact_name(names[i]) == compact_name(text)]
            # Match whole words, so that "HW 1" does not match "HW 10".
            or [i for i in names if re.search(rf"\b{re.escape(text)}\b", titles[i].casefold())]
        )
    if len(matches) != 1:
        choices = ", ".join(repr(titles[i]) for i in matches or names or titles)
        purpose = f" for {assignment}" if assignment else ""
        raise GraderError(f"Pass --column to select a column of {sheet.path}{purpose}: {choices}.")
    return matches[0]


def find_maximum(sheet: RosterSheet, column_index: int) -> float | None:
    """Return the maximum points at `column_index`, or None if `sheet` does not state them."""
    if match := _MAXIMUM_IN_TITLE.search(sheet.titles[column_index]):
        return 100 if match[2] else try_parse(parse_points, match[1])
    for row in sheet.rows:
        # In every locale, Moodle's maximum column follows the grade column.
        cell = (row["maximum_grade"] or row[column_index + 1]) if sheet.lms == "Moodle" else ""
        if (maximum := try_parse(parse_points, cell)) is not None:
            return maximum
        if (row["student"] or row["lastname"]).casefold() == "points possible":
            return try_parse(parse_points, row[column_index]) or row.parse_number(column_index)
    return None
