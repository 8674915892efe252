"""The `[late]`, `[assignments]` and `[gradebook]` tables of `course.toml`."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct, structs

from grader.model.late_policy import LatePolicy

DUE_EXAMPLE = "Give `due` a time and an offset, as in 2027-10-05T23:59:00-04:00"

Percent = Annotated[float, Meta(ge=0, le=100)]
Count = Annotated[int, Meta(ge=0)]
# It becomes part of file names and of commands in CI files.
AssignmentName = Annotated[str, Meta(pattern=r"\A\w[\w.-]*\Z", max_length=60)]


class LateSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The keys of a `LatePolicy` that one table sets. The others are None."""

    due: datetime | None = None
    percent_per_day: Percent | None = None
    max_percent: Percent | None = None
    grace_minutes: Annotated[float, Meta(ge=0, le=10**6)] | None = None
    timezone: str | None = None

    def __post_init__(self) -> None:
        if self.due and self.due.tzinfo is None:
            raise ValueError(DUE_EXAMPLE)


class AssignmentSettings(LateSettings, frozen=True, kw_only=True):
    """Exercises that are submitted together. Its late keys override those of `[late]`."""

    exercises: Annotated[tuple[str, ...], Meta(min_length=1)]
    weight: Annotated[float, Meta(ge=0, le=10**6)] = 1
    column: str | None = None  # The title of its column in the LMS's grade sheet.
    teams: bool = True  # False ignores the roster's teams.


class GradebookSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """How assignments combine into a total for the term."""

    drop_lowest: Count = 0
    slip_days: Count = 0


def merge_late_settings(*tables: LateSettings | None) -> LatePolicy | None:
    """Return the policy of `tables`, in which later ones win, or None if none has `due`."""
    values = {
        name: value
        for table in filter(None, tables)
        for name, value in structs.asdict(table).items()
        if value is not None and name in LateSettings.__struct_fields__
    }
    return LatePolicy(**values) if "due" in values else None
