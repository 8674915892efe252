from datetime import datetime

import pytest

from grader.classroom.sheets.values import parse_points, parse_time


@pytest.mark.parametrize(
    "text",
    [
        *("2026-10-14T13:05", "2026/10/14 13:05:00", "14.10.2026 13:05", "10/14/2026 1:05 pm"),
        *("14/10/2026 13:05", "Oct 14, 2026 1:05\u202fPM", "Wednesday, 14 October 2026, 1:05 PM"),
        *("10/14/26 13:05", "14-Oct-26 13:05", "14.10.26 13:05"),
    ],
)
def test_parse_time_accepts_common_formats(text):
    assert parse_time(text) == datetime(2026, 10, 14, 13, 5)


def test_parse_time_reads_24_00_as_the_end_of_the_day():
    assert parse_time("2026-10-31 24:00") == datetime(2026, 11, 1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("1,000", 1000), ("1.250,5", 1250.5), ("12,50", 12.5), ("0.125", 0.125), ("1000.00", 1000)],
)
def test_parse_points_tells_thousands_from_decimals(text, expected):
    assert parse_points(text) == expected
