"""The example course that shows each kind of exercise."""

from support import REPOSITORY, run_grader, run_json

COURSE = REPOSITORY / "examples/kinds"


def test_course_verifies():
    assert "fault" not in run_grader("verify", "--course", COURSE).stdout


def test_stubs_are_still_to_do():
    result = run_json(COURSE)
    assert {check["status"] for check in result["checks"]} == {"todo"}
    assert (result["score"], result["notes"], result["attention"]) == (0, [], [])
