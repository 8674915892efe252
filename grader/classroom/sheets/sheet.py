"""Reading and writing tables: workbooks, and CSV in the dialects of spreadsheet programs."""

import csv
import difflib
import io
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from functools import partial
from itertools import count, islice
from pathlib import Path

lazy import ftfy

from grader.classroom.sheets import workbook
from grader.classroom.sheets.values import CellValue, format_number, parse_number, parse_time
from grader.errors import GraderError
from grader.util.files import write_atomically
from grader.util.text import escape_control_characters, truncate

MAX_SHEET_MB = 64
_MAX_HEADER_ROWS = 20  # A title or export metadata may precede the header row.
# Excel in a locale that splits on semicolons or tabs also ignores the quotes around a multi-line
# cell, so a formula can start after any of these characters.
_CELL_START = r"(?:^|(?<=[;\t\n]))"
_FORMULA = r"(?='* *[=+\-@])"
_UNREAD_SUFFIXES = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers")
_FORMULA_ESCAPE = re.compile(f"{_CELL_START}'{_FORMULA}")


def normalize_title(title: str) -> str:
    """Return the column `title` casefolded, with each run of separators as one underscore."""
    title = unicodedata.normalize("NFKC", title).strip().casefold()
    return "_".join(re.split(r"[\s_-]+", title))


@dataclass(frozen=True)
class Row:
    """A non-empty row of a sheet."""

    sheet: Sheet
    line_number: int
    cells: list[str]
    span: tuple[int, int]  # Start and end offsets in the sheet's text, or rows of a workbook.

    def __getitem__(self, column: str | int) -> str:
        """Return the text at a normalized title or index, or "" if `column` does not exist."""
        index = column if isinstance(column, int) else self.sheet.find_column(column)
        text = self.cells[index].strip() if index is not None and index < len(self.cells) else ""
        text = _FORMULA_ESCAPE.sub("", text).replace("\N{NO-BREAK SPACE}", " ")
        return unicodedata.normalize("NFC", text)

    def parse_number(self, column: str | int) -> float | None:
        """Return the number in `column`, or None if the cell is empty."""
        ambiguous = self.sheet.separator == ";"
        return self._parse(column, partial(parse_number, point_may_be_thousands=ambiguous))

    def parse_time(self, column: str, default_time: time | None = None) -> datetime | None:
        """Return the time in `column`, or None if it is empty. A date gets `default_time`."""
        return self._parse(column, partial(parse_time, default_time=default_time))

    def make_error(self, message: str) -> GraderError:
        """Return an error that prefixes `message` with this row's file and line number."""
        return GraderError(f"{self.sheet.path}, line {self.line_number}: {message}")

    def _parse[T](self, column: str | int, parse: Callable[[str], T]) -> T | None:
        text = self[column]
        try:
            return parse(text) if text else None
        except ValueError as error:
            title = self.sheet.titles[column] if isinstance(column, int) else column
            raise self.make_error(f"{truncate(text, 60)!r} under {title!r} {error}.") from None


class Sheet:
    """The table in the file at `path`.

    The header is the row that has the most of `known_columns`, or the first row if that is empty.
    """

    def __init__(self, path: Path, known_columns: Collection[str]) -> None:
        self.path = path
        if path.stat().st_size > MAX_SHEET_MB << 20:
            raise GraderError(f"{path} is larger than {MAX_SHEET_MB} MB.")
        content = path.read_bytes()
        self.worksheet_title: str | None = None  # None for CSV.
        self.separator = ""
        read_table = self._read_workbook if workbook.is_workbook(content) else self._read_csv
        header, rows = read_table(content, known_columns)
        if header is None:
            expected = " or ".join(map(repr, islice(known_columns, 5)))
            raise GraderError(f"{path} has no header row with a column named {expected}.")
        self.titles = [unicodedata.normalize("NFKC", title).strip() for title in header.cells]
        self.columns = [normalize_title(title) for title in self.titles]
        self._header, self._all_rows = header, list(rows)
        self.rows = [row for row in self._all_rows if row.span > header.span]
        width = max(index for index, title in enumerate(self.titles) if title) + 1
        for row in self.rows:
            if self.separator and "".join(row.cells[width:]).strip():
                advice = f"Quote any cell that has {self.separator!r}."
                raise row.make_error(f"more cells than columns. {advice}")

    def find_column(self, column: str) -> int | None:
        """Return the index of the normalized title `column`, or None if it is missing."""
        if self.columns.count(column) > 1:
            raise GraderError(f"{self.path} has two columns named {column!r}.")
        return self.columns.index(column) if column in self.columns else None

    def reject_misspelled_columns(self, columns: Collection[str]) -> None:
        """Raise GraderError if an unknown title closely resembles a missing one of `columns`."""
        missing = set(columns) - set(self.columns)
        for title, column in zip(self.titles, self.columns, strict=True):
            suggestions = difflib.get_close_matches(column, missing, n=1, cutoff=0.65)
            if suggestions and column not in columns:
                raise GraderError(f"{self.path}: rename column {title!r} to {suggestions[0]!r}.")

    def fill_cells(self, numbers: Mapping[tuple[int, int], float], suffix: str = ".csv") -> bytes:
        """Return the sheet with `numbers`, by line number and column index, as a `suffix` file.

        If the file type stays the same, so does every other cell, and in CSV every other byte.
        """
        is_workbook_output = suffix.lower() == workbook.SUFFIX
        if self.worksheet_title is not None and is_workbook_output:
            rounded = {position: round(number, 2) for position, number in numbers.items()}
            return workbook.fill_cells(self.path, self.worksheet_title, rounded)
        if self.worksheet_title is None and not is_workbook_output:
            return self._fill_text(numbers)
        rows = {
            row.line_number: dict[int, CellValue](enumerate(row.cells)) for row in self._all_rows
        }
        for (line_number, column_index), number in numbers.items():
            rows[line_number][column_index] = round(number, 2)
        width = max(max(cells) for cells in rows.values()) + 1
        return encode_sheet(
            ([cells.get(i) for i in range(width)] for cells in rows.values()), suffix
        )

    def replace_rows(self, rows: Iterable[Sequence[CellValue]]) -> bytes:
        """Return the file with `rows` as its table. A workbook keeps its other worksheets."""
        if self.worksheet_title is None:
            return encode_sheet(rows, self.path.suffix)
        return workbook.build_workbook(rows, self.worksheet_title, self.path)

    def update_rows(self, changes: Sequence[tuple[Row | None, Mapping[str, CellValue]]]) -> bytes:
        """Return the file with `changes`: values by column, each for a row or for a new last row.

        Missing columns are added. The other rows, and the separator of a CSV file, stay.
        """
        added = [c for _, values in changes for c, v in values.items() if v not in (None, "")]
        added = [column for column in dict.fromkeys(added) if column not in self.columns]
        columns = [*self.columns, *added]
        if added:
            changes = [(self._header, {column: column for column in added}), *changes]
        updates = [
            (row, {columns.index(c): value for c, value in values.items() if c in columns})
            for row, values in changes
        ]
        if self.worksheet_title is not None:
            new_numbers, cells = (
                count(self._all_rows[-1].line_number + 1),
                dict[tuple[int, int], CellValue](),
            )
            for row, values in updates:
                number = row.line_number if row else next(new_numbers)
                cells |= {(number, index): value for index, value in values.items()}
            return workbook.fill_cells(self.path, self.worksheet_title, cells)
        text = self._text if self._text.endswith(("\n", "\r")) else self._text + "\n"
        line_ending = "\r\n" if "\r\n" in text else "\n"
        for row, values in sorted(updates, key=lambda u: -(u[0].span[0] if u[0] else len(text))):
            texts = dict(enumerate(row.cells if row else []))
            texts |= {index: _format_cell(value) for index, value in values.items()}
            stream = io.StringIO()
            writer = csv.writer(stream, delimiter=self.separator, lineterminator=line_ending)
            writer.writerow(texts.get(index, "") for index in range(len(columns)))
            start, end = row.span if row else (len(text), len(text))
            text = text[:start] + stream.getvalue() + text[end:]
        return text.removeprefix("\ufeff").encode("utf-8-sig")

    def _fill_text(self, numbers: Mapping[tuple[int, int], float]) -> bytes:
        cell = f' *(?:"(?:[^"]|"")*+")?[^{self.separator}\r\n]*'
        decimal_mark = "," if self._has_decimal_commas() else "."
        rows = {row.line_number: row for row in self.rows}
        pieces, offset = [], 0
        for (line_number, column_index), number in sorted(numbers.items()):
            target = re.compile(f"(?:(?>{cell}){self.separator}){{{column_index}}}({cell})")
            row = rows[line_number]
            if not (match := target.match(self._text, *row.span)):
                raise row.make_error("fewer cells than columns. Download the sheet again.")
            text = format_number(number, 2).replace(".", decimal_mark)
            if match[1].startswith('"') or self.separator in text:
                text = f'"{text}"'
            pieces += [self._text[offset : match.start(1)], text]
            offset = match.end(1)
        return "".join([*pieces, self._text[offset:]]).encode(self._encoding)

    def _has_decimal_commas(self) -> bool:
        cells = (cell for row in self.rows for cell in row.cells)
        marks = {match[1] for cell in cells if (match := re.fullmatch(r"\d+([.,])\d\d?", cell))}
        return marks == {","} if marks else self.separator == ";"

    def _read_csv(
        self, content: bytes, known_columns: Collection[str]
    ) -> tuple[Row | None, Iterable[Row]]:
        self._text, self._encoding = ftfy.guess_bytes(content)
        # The tab wins a tie, so that a single column of "Doe, Jane" is not split.
        headers = [
            (_find_header(self._read_rows(separator, strict=False), known_columns), separator)
            for separator in "\t,;"
        ]
        header, self.separator = max(headers, key=lambda pair: len(pair[0].cells) if pair[0] else 0)
        return header, self._read_rows(self.separator)

    def _read_workbook(
        self, content: bytes, known_columns: Collection[str]
    ) -> tuple[Row | None, Iterable[Row]]:
        tables = {}
        for title, table in workbook.read_worksheets(self.path, content).items():
            numbered = ((n, cells) for n, cells in enumerate(table, 1) if "".join(cells).strip())
            rows = [Row(self, number, cells, (number, number)) for number, cells in numbered]
            if header := _find_header(rows, known_columns):
                tables[title] = header, rows
        filled = [title for title, (header, rows) in tables.items() if rows[-1] is not header]
        if len(filled) > 1:
            raise GraderError(
                f"{self.path} has a table on each of the worksheets {', '.join(filled)}. "
                "Hide or delete all but one."
            )
        self.worksheet_title = next(iter(filled or tables), "")
        return tables.get(self.worksheet_title, (None, []))

    def _read_rows(self, separator: str, *, strict: bool = True) -> Iterator[Row]:
        start = int(self._text.startswith("\ufeff"))
        stream = io.StringIO(self._text, newline="")
        stream.seek(start)
        csv.field_size_limit(MAX_SHEET_MB << 20)
        # Strict, or one unclosed quote would swallow every row below it.
        reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=strict)
        line_number = 1
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield Row(self, line_number, cells, (start, stream.tell()))
                start, line_number = stream.tell(), reader.line_num + 1
        except csv.Error as error:
            location = f"{self.path}, line {line_number}"
            raise GraderError(f"{location}: misplaced quote ({error}).") from None


def _find_header(rows: Iterable[Row], known_columns: Collection[str]) -> Row | None:
    def count_known_columns(row: Row) -> int:
        return sum(normalize_title(cell) in known_columns for cell in row.cells)

    rows = islice(rows, _MAX_HEADER_ROWS)
    candidates = filter(count_known_columns, rows) if known_columns else rows
    return max(candidates, key=count_known_columns, default=None)


def list_saved_copies(path: Path) -> list[Path]:
    """Return those of the CSV file `path` and the workbook of the same name that exist.

    Raises GraderError if there is a copy in a format that is not read.
    """
    for suffix in _UNREAD_SUFFIXES:
        if (copy := path.with_suffix(suffix)).exists():
            raise GraderError(f"{copy} cannot be read. Save it as .xlsx or CSV, and delete it.")
    return [copy for copy in (path, path.with_suffix(workbook.SUFFIX)) if copy.exists()]


def encode_sheet(rows: Iterable[Sequence[CellValue]], suffix: str) -> bytes:
    """Return `rows` as a workbook if `suffix` is ".xlsx", else as CSV that Excel reads as UTF-8.

    Text that a spreadsheet would evaluate as a formula is escaped, which `Sheet` reverses.
    """
    if suffix.lower() == workbook.SUFFIX:
        return workbook.build_workbook(rows, "Grades")
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows(map(_format_cell, row) for row in rows)
    return stream.getvalue().encode("utf-8-sig")


def write_sheet(path: Path, rows: Iterable[Sequence[CellValue]]) -> None:
    """Write `rows` to `path`, in the format that its suffix names."""
    write_atomically(path, encode_sheet(rows, path.suffix))


def _format_cell(value: CellValue) -> str:
    if isinstance(value, str):
        return re.sub(_CELL_START + _FORMULA, "'", escape_control_characters(value))
    return "" if value is None else format_number(value)
