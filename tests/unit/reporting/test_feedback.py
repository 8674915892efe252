"""The feedback model, and that every renderer shows what it decides."""

import pytest

from grader.model.result import WRONG_RESULT_SUMMARY, CheckResult, Failure, Result
from grader.reporting.feedback import Feedback, build_feedback, group_checks, list_failures
from grader.reporting.html import render_page
from grader.reporting.junit import render_junit
from grader.reporting.markdown import render_markdown
from grader.reporting.notebook import render_display_data
from grader.reporting.terminal import render_text

FAILURE = Failure(summary=WRONG_RESULT_SUMMARY, expected="4101", actual="4102")
EMPTY_PAGE = {"course": "", "source": "", "pictures": {}, "questions": []}
RENDERERS = {
    "terminal": render_text,
    "notebook": lambda result: render_display_data(result, None)["text/html"],
    "report": lambda result: render_page("student", result=result, **EMPTY_PAGE),
    "markdown": lambda result: render_markdown(result, 10**6).decode(),
    "junit": lambda result: render_junit(result).decode(),
}


def make_check(status="failed", **fields):
    fields = {"failure": FAILURE, "message": FAILURE.format_text(), "function": "f"} | fields
    score = int(status == "passed")
    return CheckResult(exercise="e", name="test", status=status, score=score, max_score=1, **fields)


def make_result(*checks):
    return Result(score=0, max_score=len(checks), checks=list(checks))


def test_passed_check_has_no_feedback():
    assert build_feedback(make_check("passed")) == Feedback()


def test_compact_feedback_omits_generic_summary():
    rows = [("expected", "4101"), ("actual", "4102")]
    assert build_feedback(make_check()) == Feedback(WRONG_RESULT_SUMMARY, rows)
    assert build_feedback(make_check(), "compact") == Feedback("", rows)


def test_dependent_failure_shows_values_only_when_standalone():
    check = make_check(fix_first="helper")
    feedback = build_feedback(check)
    assert (feedback.summary, feedback.rows, "helper" in feedback.dependency) == ("", (), True)
    assert "4101" in build_feedback(check, "standalone").summary


def test_groups_count_statuses_and_failures_list_causes_first():
    dependent, cause = make_check(fix_first="helper"), make_check("error")
    result = make_result(dependent, make_check("passed"), make_check("todo"), cause)
    (group,) = group_checks(result)
    assert (group.score, group.max_score, group.todo_count, len(group.failing)) == (1, 4, 1, 2)
    assert list_failures(result) == [cause, dependent]


@pytest.mark.parametrize("name", RENDERERS)
def test_renderer_shows_values_hint_and_dependency(name):
    output = RENDERERS[name](make_result(make_check(diagnosis="Which sign?")))
    assert all(text in output for text in ("4101", "4102", "Which sign?"))
    assert "Fix helper first" in RENDERERS[name](make_result(make_check(fix_first="helper")))
