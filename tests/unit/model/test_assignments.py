import pytest
from support import write_files

from grader.errors import GraderError
from grader.model.course import Course

HW = '[assignments.hw]\nexercises = ["a"]\n'


def make_course(tmp_path, settings):
    files = {"exercises/course.toml": settings, "exercises/checks/test_a.py": ""}
    return Course(write_files(tmp_path, files))


def test_assignment_overrides_late_keys_even_with_zero(tmp_path):
    late = "[late]\ndue = 2026-10-05T23:59:00Z\npercent_per_day = 5\nmax_percent = 50\n"
    policy = make_course(tmp_path, late + HW + "percent_per_day = 0").get_late_policy("hw")
    assert (policy.due.day, policy.percent_per_day, policy.max_percent) == (5, 0, 50)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (HW + "wieght = 2", "Valid keys: .*weight"),
        (HW + "[gradebook]\ndrop = 1", "Valid keys: drop_lowest, slip_days"),
        (HW + "[late]\nslip_days = 1", r"Valid keys: due.*`slip_days` belongs in \[gradebook\]"),
        ("[term]\nslip_days = 1", "Valid keys: .*gradebook"),
        (HW + "due = 2026-10-05", "a time and an offset"),
        (HW + "due = 2026-10-05T23:59:00", "a time and an offset"),
        (HW + "weight = -1", "weight"),
        ("[late]\npercent_per_day = 5", "needs `due`"),
        ('[assignments."hw; ls"]\nexercises = ["a"]', "Name an assignment"),
        ('[assignments.hw]\nexercises = ["b"]', "lists 'b'"),
    ],
)
def test_invalid_settings_name_the_cause(tmp_path, settings, cause):
    with pytest.raises(GraderError, match=cause):
        make_course(tmp_path, settings).select_assignment("hw")
