"""Parsing numbers and times from spreadsheet cells. Ambiguous input is rejected."""

import contextlib
import math
import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache

type CellValue = str | float | None

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_DATETIME = re.compile(
    r"(?P<day>.+?)[ T](?P<hour>\d{1,2})(?P<rest>:\d\d(:\d\d(\.\d+)?)?)"
    r" ?(?P<meridiem>[AP]M)? ?(?P<zone>Z|UTC|[+-]\d\d(:?\d\d)?)?"
)
_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y"),
    *("%d.%m.%y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%y", "%d-%b-%Y"),
    *("%d %b %y", "%Y.%m.%d", "%a %d %b %Y", "%a %b %d %Y"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%A %d %B %Y", "%A %B %d %Y"),
)
_EXAMPLE = "Write it like 2026-10-05 23:59"


def parse_number(text: str, *, point_may_be_thousands: bool = False) -> float:
    """Parse `text`, which may have a decimal point or a decimal comma.

    "1,000" is ambiguous, and so is "1.000" if `point_may_be_thousands` is true. The message of a
    ValueError is a predicate, such as "is not a number", for the caller to put after the value.
    """
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(text) or not math.isfinite(number := float(text.replace(",", "."))):
        raise ValueError("is not a number. Write it like 2.5 or -1")
    grouped = re.fullmatch(r"[+-]?[1-9]\d{0,2}([.,])\d{3}", text)
    if grouped and (grouped[1] == "," or point_may_be_thousands):
        raise ValueError("could be decimals or thousands. Write it with two or four decimals")
    return number


def parse_points(text: str) -> float:
    """Parse points as an LMS writes them: with at most two decimals, and "1,000" for 1000."""
    is_grouped = re.fullmatch(r"[1-9]\d{0,2}([.,'\s]\d{3})+([.,]\d\d?)?", text)
    return parse_number(re.sub(r"\D(?=\d{3})", "", text) if is_grouped else text)


def parse_time(text: str, *, default_time: time | None = None) -> datetime:
    """Parse `text` as a date and time, which is naive unless `text` has an offset.

    A date alone requires `default_time`. Raises ValueError as `parse_number` does.
    """
    text = " ".join(unicodedata.normalize("NFKC", text).upper().replace(",", " ").split())
    match = _DATETIME.fullmatch(text)
    if not match:
        day = _parse_date(text)
        if default_time is None:
            raise ValueError(f"has no time of day. {_EXAMPLE}")
        return datetime.combine(day, default_time)
    day = _parse_date(match["day"])
    hour = int(match["hour"])
    if match["meridiem"] and hour <= 12:
        hour = hour % 12 + 12 * (match["meridiem"] == "PM")
    zone = (match["zone"] or "").replace("UTC", "Z")
    try:
        clock = time.fromisoformat(f"{hour:02}{match['rest']}{zone}")
        return datetime.combine(day + timedelta(days=hour // 24), clock)  # 24:00 ends the day.
    except ValueError:
        raise ValueError(f"is not a time. {_EXAMPLE}") from None


@lru_cache(maxsize=1024)
def _parse_date(text: str) -> date:
    candidates = set()
    for pattern in _DATE_FORMATS:
        with contextlib.suppress(ValueError):
            candidates.add(datetime.strptime(text, pattern).date())
    if len(candidates) != 1:
        cause = "could be day/month or month/day" if candidates else "is not a date and time"
        raise ValueError(f"{cause}. {_EXAMPLE}")
    return candidates.pop()


def to_timestamp(value: datetime | None) -> float:
    """Return a sort key for `value`, in which a naive time is UTC and None is 0."""
    return value.replace(tzinfo=value.tzinfo or UTC).timestamp() if value else 0


def try_parse[T](parse: Callable[[str], T], text: str) -> T | None:
    """Return `parse(text)`, or None if it raises ValueError."""
    try:
        return parse(text)
    except ValueError:
        return None


def format_number(number: float, decimals: int = 6) -> str:
    """Format `number` with at most `decimals` decimals and no exponent or trailing zeros."""
    return f"{number:z.{decimals}f}".rstrip("0").rstrip(".")
