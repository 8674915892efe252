"""`grader answers`: collecting written answers into the mark sheet, preserving its marks."""

from dataclasses import dataclass, field
from pathlib import Path

from grader.classroom.gradebook.grades import Gradebook
from grader.classroom.gradebook.mark_sheet import (
    COLUMNS,
    ROW_ID,
    MarkSheet,
    SheetEntry,
    make_row_id,
)
from grader.classroom.gradebook.marks import Marks
from grader.classroom.gradebook.publish import open_gradebook, publish_grades
from grader.classroom.sheets.sheet import MAX_SHEET_MB, Row, Sheet, encode_sheet
from grader.classroom.sheets.values import CellValue
from grader.classroom.summary import Summary
from grader.errors import GraderError
from grader.model.course import Course
from grader.submission.answer_parts import BLANK_ANSWER
from grader.submission.answers import Answers
from grader.util.text import escape_control_characters, format_count

_MAX_ANSWER_LENGTH = 10_000  # An Excel cell holds about three times as many characters.
_MAX_ANSWER_BYTES = (MAX_SHEET_MB << 20) // 3  # The rest is for marked answers and comments.


@dataclass
class _ExistingRows:
    """The instructor's input in the current sheet."""

    # By question id and student key.
    rows: dict[tuple[str, str], tuple[SheetEntry, Row]] = field(default_factory=dict)
    orphans: list[Row] = field(default_factory=list)  # Filled rows that match no current answer.
    custom_columns: dict[int, str] = field(default_factory=dict)


def collect_answers(directory: Path, course: Course) -> Summary:
    """Update the mark sheet in the output `directory` of `course`, then the derived grades."""
    summary = Summary()
    with open_gradebook(directory, course, summary) as gradebook:
        if not gradebook.marks.questions:
            raise GraderError(
                f"exercises/questions.toml has no question for exercises in {directory}."
            )
        answers = read_class_answers(gradebook)
        # Read again, so that marks saved during the slow extraction above are kept.
        marks = Gradebook(directory, course).marks
        marks.sheet.replace_content(build_mark_sheet(marks, answers, summary))
        publish_grades(Gradebook(directory, course), summary)
    for key, extracted in answers.items():
        if extracted.unread:
            summary.add_entry("No question's heading found in", key, ", ".join(extracted.unread))
        elif not extracted.by_id:
            summary.add_entry("No written answers", key)
    return summary


def read_class_answers(gradebook: Gradebook) -> dict[str, Answers]:
    """Return the answers of each student in `gradebook` who has a submission, by key."""
    records = (
        (e.student.key, gradebook.store.load_record(e.stem)) for e in gradebook.manifest.entries
    )
    return {key: gradebook.answers.read_texts(r.attempt) for key, r in records if r and r.source}


def build_mark_sheet(marks: Marks, answers: dict[str, Answers], summary: Summary) -> bytes:
    """Return the sheet with the current `marks` and `answers`, and describe it in `summary`."""
    rows, table = (
        _build_rows(marks, answers, _read_existing(marks.sheet), summary),
        marks.sheet.table,
    )
    return table.replace_rows(rows) if table else encode_sheet(rows, marks.sheet.path.suffix)


def _read_existing(sheet: MarkSheet) -> _ExistingRows:
    existing = _ExistingRows(
        custom_columns=_find_custom_columns(sheet.table) if sheet.table else {}
    )
    for answer_key, entry, row in sheet.rows:
        if not (entry.is_filled or any(row[index] for index in existing.custom_columns)):
            continue
        if answer_key is None or (answer_key in existing.rows and not entry.is_filled):
            existing.orphans.append(row)
            continue
        if answer_key in existing.rows:
            existing.orphans.append(existing.rows[answer_key][1])
        existing.rows[answer_key] = entry, row
    return existing


def _find_custom_columns(sheet: Sheet) -> dict[int, str]:
    standard = (*COLUMNS, ROW_ID)
    return {
        index: sheet.titles[index]
        for index, column in enumerate(sheet.columns)
        if column not in standard and (column or any(row[index] for row in sheet.rows))
    }


def _build_rows(
    marks: Marks, answers: dict[str, Answers], existing: _ExistingRows, summary: Summary
) -> list[list[CellValue]]:
    custom, limit = existing.custom_columns, _compute_length_limit(answers)
    rows: list[list[CellValue]] = [[*COLUMNS, *custom.values(), ROW_ID]]
    marked_count = 0
    for question in marks.questions:
        keys = [key for name, key in existing.rows if name == question.id]
        keys += marks.list_assessed_keys(question)
        by_key = dict.fromkeys(keys, BLANK_ANSWER)
        by_key |= {
            key: found.by_id.get(question.id, BLANK_ANSWER) for key, found in answers.items()
        }
        # Blank answers come last, where one mark can be filled down over all of them.
        for key, answer in sorted(by_key.items(), key=lambda pair: (not pair[1].text, pair[0])):
            entry, row = existing.rows.get((question.id, key), (SheetEntry(), None))
            mark, marked_answer = marks.compute_own_mark(question, key), ""
            if changed := mark.is_changed(answer):
                if row and (entry.changed or not answer.has_digest(entry.answer_digest)):
                    marked_answer = row["marked_answer" if entry.changed else "answer"]
                summary.add_entry("Changed since it was marked", key, question.id)
            points, comment = mark.points, mark.assessment.comment
            origin = marks.compute_row_origin(question, key)
            if mark.conflict:  # The row keeps its side until a marker chooses one.
                points, comment, origin = entry.mark, entry.comment, entry.origin
                summary.add_entry("Marked differently in `grader mark`", key, question.id)
            marked_count += marks.get_mark(question, key).points is not None
            cells: list[CellValue] = [
                question.id,
                key,
                _truncate_answer(answer.text, limit),
                points,
            ]
            cells += [question.points, comment, "yes" if changed else "", marked_answer]
            cells += [row[index] if row else "" for index in custom]
            rows.append([*cells, make_row_id(key, question, answer.digest, origin)])
    summary.headline = (
        f"{marked_count} of {format_count(len(rows) - 1, 'answer')} marked. "
        "Marks count in grades.csv.\n"
        f"Enter marks and comments in {marks.sheet.path}, save it, and run this again."
    )
    columns: list[str | int] = [*COLUMNS, *custom, ROW_ID]
    for row in existing.orphans:
        cells = [row[column] for column in columns]
        cells[COLUMNS.index("mark")] = row.parse_number("mark")
        rows.append(cells)
        summary.add_entry("Moved to the last rows and not counted", row["student"], row["question"])
    return rows


def _compute_length_limit(answers: dict[str, Answers]) -> int:
    """Return the characters per answer that keep the sheet under its size limit."""
    texts = [text for extracted in answers.values() for text in extracted.texts.values()]
    limit = _MAX_ANSWER_LENGTH
    while limit and sum(_get_size(text[:limit]) for text in texts) > _MAX_ANSWER_BYTES:
        limit //= 2
    return limit


def _get_size(text: str) -> int:
    return len(escape_control_characters(text).encode())


def _truncate_answer(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}\n[Truncated: see the student's files.]"
