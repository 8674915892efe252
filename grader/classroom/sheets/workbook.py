"""Reading and writing Excel workbooks (.xlsx)."""

import io
import warnings
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, time
from pathlib import Path
from typing import Any

lazy import openpyxl
lazy from openpyxl.styles.numbers import is_datetime

from grader.classroom.sheets.values import CellValue, format_number
from grader.errors import GraderError
from grader.util.text import escape_control_characters

SUFFIX = ".xlsx"


def is_workbook(content: bytes) -> bool:
    """Return whether `content` is a zip or OLE container, as binary spreadsheet files are."""
    return content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_worksheets(path: Path, content: bytes) -> dict[str, list[list[str]]]:
    """Return the cells of each visible worksheet in `content`, the file at `path`, as text."""
    tables: dict[str, list[list[str]]] = {}
    formulas = _load_workbook(path, content)
    values = None
    for worksheet in formulas.worksheets:
        if worksheet.sheet_state != "visible":
            continue
        rows = tables[worksheet.title] = []
        # `iter_rows` would create every cell up to the last formatted one, often a million rows.
        for (row_number, column_number), cell in sorted(worksheet._cells.items()):
            if cell.data_type == "f":
                values = values or _load_workbook(path, content, data_only=True)
                cell = values[worksheet.title][cell.coordinate]
                if cell.value is None and cell.data_type == "n":
                    raise GraderError(
                        f"{path}: the formula in {cell.coordinate} has no stored result. "
                        "Open the file in a spreadsheet program and save it."
                    )
            if cell.value is not None:
                rows += ([] for _ in range(row_number - len(rows)))
                rows[-1] += [*[""] * (column_number - 1 - len(rows[-1])), _format_cell(cell)]
    return tables


def fill_cells(path: Path, title: str, values: Mapping[tuple[int, int], CellValue]) -> bytes:
    """Return the workbook at `path` with `values`, by row and column index, in sheet `title`."""
    workbook = _load_workbook(path, path.read_bytes())
    for (row_number, column_index), value in values.items():
        _set_cell(workbook[title].cell(row_number, column_index + 1), value)
    return _save_workbook(workbook)


def build_workbook(
    rows: Iterable[Sequence[CellValue]], title: str, base: Path | None = None
) -> bytes:
    """Return a workbook whose worksheet `title` has `rows`. Text never becomes a formula.

    The other worksheets of the workbook at `base` are kept.
    """
    workbook = _load_workbook(base, base.read_bytes()) if base else openpyxl.Workbook()
    replaced = workbook[title] if base else workbook.worksheets[0]
    index = workbook.index(replaced)
    workbook.remove(replaced)
    worksheet = workbook.create_sheet(title, index)
    worksheet.freeze_panes = "A2"
    for row_number, row in enumerate(rows, 1):
        for column_number, value in enumerate(row, 1):
            if value not in (None, ""):
                _set_cell(worksheet.cell(row_number, column_number), value)
    return _save_workbook(workbook)


def _set_cell(cell: Any, value: CellValue) -> None:
    if isinstance(value, str) and value:
        cell.value = escape_control_characters(value)
        cell.data_type = "s"
    else:
        cell.value = None if value == "" else value


def _load_workbook(path: Path, content: bytes, *, data_only: bool = False) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # About unsupported styles and extensions.
            return openpyxl.load_workbook(io.BytesIO(content), data_only=data_only)
    except Exception as error:  # openpyxl passes on the errors of its zip and XML parsers.
        raise GraderError(
            f"{path} is damaged, has a password, or is not an .xlsx workbook. "
            "Save it as .xlsx or CSV."
        ) from error


def _save_workbook(workbook: Any) -> bytes:
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def _format_cell(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        is_date = value.time() == time.min and is_datetime(cell.number_format) == "date"
        return value.date().isoformat() if is_date else value.isoformat(" ", "seconds")
    if isinstance(value, int | float) and "%" in cell.number_format:
        return f"{format_number(100 * value)}%"
    return format_number(value, 10) if isinstance(value, float) else str(value)
