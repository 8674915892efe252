"""The late policy, as pure functions of times."""

import math
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from msgspec import Struct

from grader.errors import GraderError

_DAY = timedelta(days=1)
_MAX_UTC_LAG = timedelta(hours=12)  # The furthest that any time zone is behind UTC.


class LatePolicy(Struct, frozen=True):
    """A deadline, and the penalty for missing it."""

    due: datetime
    percent_per_day: float = 10
    max_percent: float = 100
    grace_minutes: float = 0
    timezone: str | None = None  # The zone of times that an LMS shows without one.

    def compute_percent(self, days_late: int) -> float:
        """Return the penalty in percent for `days_late`."""
        return min(days_late * self.percent_per_day, self.max_percent)


class Extension(Struct, frozen=True):
    """The instructor's overrides of one student's deadline and submission time."""

    due: datetime | None = None
    extra_days: float = 0
    submitted: datetime | None = None
    comment: str = ""


class Lateness(Struct, frozen=True):
    """The days late and the penalty in percent, or the reason that they need review."""

    days: int | None = None  # None if unknown.
    percent: float = 0
    review_reason: str = ""


def compute_late_penalty(
    policy: LatePolicy, submitted: datetime, due: datetime | None = None
) -> tuple[int, float]:
    """Return the days late and the penalty in percent for work `submitted` under `policy`.

    A partial day counts as a whole day. `due` overrides the policy's deadline.
    """
    overdue = submitted.astimezone(UTC) - (due or policy.due).astimezone(UTC)
    days = max(0, math.ceil((overdue - timedelta(minutes=policy.grace_minutes)) / _DAY))
    return days, policy.compute_percent(days)


def assess_lateness(
    policy: LatePolicy,
    submitted: datetime | None,
    marked_late: bool | None,
    extension: Extension,
    lms_due: datetime | None = None,
) -> Lateness:
    """Apply `policy` and `extension` to the time `submitted` and the LMS's `marked_late` flag.

    `lms_due` is the student's deadline in the LMS. The latest deadline applies.
    If these do not determine the penalty, return no penalty and a review reason.
    """
    timezone = get_course_timezone(policy)

    def localize(timestamp: datetime) -> datetime:
        return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=timezone)

    due = policy.due.astimezone(timezone) + extension.extra_days * _DAY
    # The class deadline may since have been moved past an extension.
    due = max([due, *map(localize, filter(None, [extension.due, lms_due]))])
    if extension.submitted:
        return Lateness(*compute_late_penalty(policy, localize(extension.submitted), due))
    if submitted is None:
        if marked_late:
            return Lateness(
                review_reason="Marked late, but the download has no submission time: "
                "enter `submitted` in extensions.csv."
            )
        return Lateness(None if marked_late is None else 0)
    if submitted.tzinfo or policy.timezone:
        return Lateness(*compute_late_penalty(policy, localize(submitted), due))
    if lms_due and not lms_due.tzinfo and submitted <= lms_due:
        return Lateness(0)  # Both times are in the LMS's zone.
    if compute_late_penalty(policy, submitted.replace(tzinfo=UTC) + _MAX_UTC_LAG, due)[0] == 0:
        return Lateness(0)  # On time in every zone.
    return Lateness(
        review_reason="May be late, but the time has no zone: "
        'set `timezone`, such as "America/New_York", under [late] in course.toml.'
    )


def get_course_timezone(policy: LatePolicy) -> tzinfo | None:
    """Return the time zone of naive times under `policy`. Raises GraderError if it is unknown."""
    try:
        return policy.due.tzinfo if policy.timezone is None else ZoneInfo(policy.timezone)
    except KeyError, ValueError, OSError:
        raise GraderError(
            f'course.toml: {policy.timezone!r} is not a time zone such as "America/New_York".'
        ) from None
