import csv
import re

from hypothesis import given
from hypothesis import strategies as st

from grader.classroom.sheets.sheet import Sheet, write_sheet

TEXT = st.text("=+-@'\",;\t\n aé李", min_size=1).map(str.strip).filter(bool)


@given(rows=st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=4), number=st.integers(-99, 99))
def test_write_sheet_escapes_formulas_and_fill_cells_preserves_text(tmp_path_factory, rows, number):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_sheet(path, [("student", "points", "comment"), *((a, None, b) for a, b in rows)])
    with path.open(encoding="utf-8", newline="") as stream:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(stream) for cell in row)
    assert not re.search(r"[;\t\n][=+@-]", path.read_text(encoding="utf-8"))
    sheet = Sheet(path, ["student"])
    path.write_bytes(sheet.fill_cells({(row.line_number, 1): number for row in sheet.rows}))
    actual = [
        (r["student"], r.parse_number("points"), r["comment"])
        for r in Sheet(path, ["student"]).rows
    ]
    assert actual == [(a, number, b) for a, b in rows]
