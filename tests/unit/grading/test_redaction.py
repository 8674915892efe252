"""Redaction: no text that student code can choose is shown for a private case."""

from unittest.mock import Mock

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.grading import redaction
from grader.model.result import CheckResult, Failure, Result
from grader.rpc.codec import to_bytes
from grader.sandbox.errors import CheckAborted, WorkerTerminated
from grader.sandbox.rpc_client import Call
from grader.testing.collection import Check
from grader.testing.failures import CaseFailure

SECRET = "8675309"
GRADED_NAMES = {"Stack", "push"}


def make_check(*, hidden):
    return Check("stacks", "test_push", "", 1, hidden, "test_stacks.py", ["test_push"], [], True)


def make_failure(error, text=SECRET):
    """Return a failure with `error`, and with `text` in every other field that a student sets."""
    calls = [Call(to_bytes(text))]
    return CaseFailure("test_push", 3, error, calls, (text, text), statement=text, denial=text)


@pytest.mark.parametrize("public_failure", [None, make_failure(AssertionError(), "public")])
def test_private_failure_is_replaced_by_result_of_public_cases(public_failure):
    check, private_failure = make_check(hidden=False), make_failure(AssertionError(SECRET))
    actual = redaction.find_public_failure(check, private_failure, lambda: public_failure)
    assert actual is public_failure


@pytest.mark.parametrize(
    ("hidden", "error"),
    [(True, AssertionError(SECRET)), (False, WorkerTerminated("timeout", "ran past 1 s"))],
)
def test_public_cases_do_not_run_for_hidden_check_or_timeout(hidden, error):
    run_public_cases = Mock()
    check, failure = make_check(hidden=hidden), make_failure(error)
    assert redaction.find_public_failure(check, failure, run_public_cases) is None
    run_public_cases.assert_not_called()


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize(
    "make_error",
    [
        AssertionError,
        ValueError,
        lambda text: WorkerTerminated("error", text),  # It may contain the worker's exit status.
        lambda text: CheckAborted("failed", text),
        lambda text: CheckAborted("error", text),
        lambda text: CheckAborted("timeout", text, [(text, 1)]),
    ],
)
@given(text=st.text())
def test_description_does_not_depend_on_student_text(hidden, make_error, text):
    def describe_failure(text):
        failure = make_failure(make_error(text), text)
        return redaction.describe_private_failure(make_check(hidden=hidden), failure)

    description = describe_failure(text)
    assert description == describe_failure(SECRET) == Failure(summary=description.summary)
    assert ("hidden check" in description.summary) == hidden


def test_timeout_description_names_limit_but_not_stack_frames():
    error = WorkerTerminated("timeout", "ran past the time limit of 2 s", [(SECRET, 1)])
    description = redaction.describe_private_failure(make_check(hidden=False), make_failure(error))
    assert "time limit of 2 s" in description.summary
    assert SECRET not in description.format_text()


@given(owner=st.sampled_from([*sorted(GRADED_NAMES), ""]), suffix=st.text())
def test_private_function_name_is_graded_name_or_empty(owner, suffix):
    assert redaction.redact_function_name(owner + suffix, GRADED_NAMES, is_private=True) in (
        *GRADED_NAMES,
        "",
    )


@pytest.mark.parametrize(
    ("name", "is_private", "expected"),
    [
        (f"Stack.{SECRET}", True, "Stack"),
        ("Stack.pop", False, "Stack.pop"),
        (f"Stack{SECRET}", False, ""),
        ("helper.Stack", False, ""),
    ],
)
def test_function_name_keeps_method_only_for_public_case(name, is_private, expected):
    assert redaction.redact_function_name(name, GRADED_NAMES, is_private=is_private) == expected


def test_detail_is_shown_only_for_public_case():
    assert redaction.redact_detail(SECRET, is_private=True) == ""
    assert redaction.redact_detail("data.csv", is_private=False) == " (data.csv)"


def test_public_text_is_truncated():
    text = "Stack." + "x" * 10_000
    assert len(redaction.redact_function_name(text, GRADED_NAMES, is_private=False)) <= 80
    assert len(redaction.redact_detail(text, is_private=False)) <= 203


def test_redacted_result_omits_instructor_fields_and_original_keeps_them():
    check = CheckResult(
        exercise="stacks",
        name="test_push",
        status="failed",
        score=0,
        max_score=1,
        failure=Failure(summary="public"),
        private_failure=Failure(summary=SECRET),
        behaviour=SECRET,
        repair=SECRET,
    )
    result = Result(score=0, max_score=1, checks=[check], helper_checks=[check])
    redacted = result.redact()
    assert SECRET.encode() not in msgspec.json.encode(redacted)
    assert redacted.checks[0].failure == check.failure
    assert result.checks[0].private_failure == Failure(summary=SECRET)
