from datetime import UTC, datetime, timedelta

import pytest

from grader.model.late_policy import Extension, LatePolicy, assess_lateness, compute_late_penalty

DUE = datetime.fromisoformat("2026-10-30T23:59:00-04:00")


@pytest.mark.parametrize(
    ("minutes", "expected"),
    [(-9, (0, 0)), (5, (0, 0)), (6, (1, 10)), (1445, (1, 10)), (1446, (2, 20)), (9999, (7, 25))],
)
def test_partial_day_counts_after_grace_period(minutes, expected):
    policy = LatePolicy(due=DUE, max_percent=25, grace_minutes=5)
    assert (
        compute_late_penalty(policy, DUE.astimezone(UTC) + timedelta(minutes=minutes)) == expected
    )


@pytest.mark.parametrize(
    ("zone", "submitted", "marked", "extension", "days", "review_reason"),
    [
        (None, None, None, {}, None, ""),
        (None, None, False, {}, 0, ""),
        (None, None, True, {}, None, "no submission time"),
        (None, None, True, {"submitted": datetime(2026, 10, 31, 0, 1)}, 1, ""),
        (None, datetime(2026, 10, 29, 12), None, {}, 0, ""),
        (None, datetime(2026, 10, 30, 23), None, {}, None, "timezone"),
        ("America/New_York", datetime(2026, 10, 30, 23), None, {}, 0, ""),
        ("America/Chicago", datetime(2026, 10, 30, 23), None, {}, 1, ""),
        # Daylight saving time ends during the extension.
        ("America/New_York", datetime(2026, 11, 2, 23, 30), None, {"extra_days": 3}, 0, ""),
        (None, DUE + timedelta(days=3), None, {"due": datetime(2026, 11, 1, 23, 59)}, 1, ""),
        (None, DUE, None, {"due": datetime(2026, 10, 20)}, 0, ""),
    ],
)
def test_assess_lateness_requires_review_if_undetermined(
    zone, submitted, marked, extension, days, review_reason
):
    lateness = assess_lateness(
        LatePolicy(due=DUE, timezone=zone), submitted, marked, Extension(**extension)
    )
    assert (lateness.days, lateness.percent, bool(lateness.review_reason)) == (
        days,
        10 * (days or 0),
        bool(review_reason),
    )
    assert review_reason in lateness.review_reason
