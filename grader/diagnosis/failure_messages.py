"""Conversion of a case failure into the message that a student reads."""

import re
from typing import Any

from grader.diagnosis.call_script import format_call_script
from grader.diagnosis.program_runs import describe_run
from grader.model.result import WRONG_RESULT_SUMMARY, Failure
from grader.model.submission import Submission
from grader.rpc.codec import from_bytes
from grader.rpc.protocol import PROGRAM_OPERATIONS, Frame
from grader.sandbox.errors import CheckAborted, RemoteError, WorkerTerminated
from grader.sandbox.rpc_client import Call
from grader.testing.assertions import Mismatch
from grader.testing.failures import CaseFailure, OutputMismatch
from grader.testing.output import TextMismatch
from grader.util.formatting import format_brief, format_exact, remove_addresses
from grader.util.text import truncate

_MAX_OUTPUT_LENGTH = 200
_MAX_OUTPUT_LINES = 3
_MAX_MESSAGE_LINES = 8


def is_output_mismatch(case_failure: CaseFailure) -> bool:
    """Return whether `case_failure` compared the output that `observe` captured."""
    mismatch, calls = case_failure.mismatch, case_failure.calls
    if not (mismatch and calls and from_bytes(calls[-1].request)[0] == "observe"):
        return False
    return calls[-1].value is not None and mismatch.actual is calls[-1].value[2]


def explain_failure(
    case_failure: CaseFailure, submission: Submission, exercise: str, function: str
) -> Failure:
    """Describe `case_failure`, and locate it in `function` of `exercise` in `submission`."""
    error = case_failure.error
    mismatch = case_failure.mismatch
    calls = select_relevant_calls(case_failure.calls, mismatch)
    summary = truncate(_summarize_failure(case_failure), 600)
    failure = Failure(summary=summary, call=format_call_script(calls))
    if mismatch and failure.summary == WRONG_RESULT_SUMMARY:  # The author wrote no message.
        _set_values(failure, mismatch)
        if is_output_mismatch(case_failure):
            failure.summary = "What the call prints is wrong."
            failure.difference = failure.difference.replace("result", "output", 1)
    elif calls and not isinstance(error, CheckAborted | RemoteError):
        failure.actual = format_brief(calls[-1].value)
    if case_failure.statement and not isinstance(error, TextMismatch):
        _describe_test(failure, case_failure)
    if case_failure.advice:
        failure.summary += f"\n{case_failure.advice}"
    failure.output = _abbreviate_output("".join(call.output for call in calls).strip(), function)
    if isinstance(error, TextMismatch):
        failure.summary = error.summary
        failure.expected, failure.actual = error.expected_line, error.actual_line
    if calls:
        describe_run(failure, calls[-1], exercise)
    frames = error.raised.frames if isinstance(error, RemoteError) else getattr(error, "frames", [])
    _set_location(failure, frames, submission, exercise, function)
    if isinstance(error, RemoteError):
        callers = (_quote_line(frame, submission)[1] for frame in error.raised.callers[:8])
        failure.callers = "\n".join(filter(None, callers))
        failure.values = "\n".join(truncate(value, 160) for value in error.raised.values[:8])
    return failure


def _abbreviate_output(output: str, function: str) -> str:
    shown = "\n".join(output[:_MAX_OUTPUT_LENGTH].split("\n")[:_MAX_OUTPUT_LINES])
    if shown == output:
        return output
    return f"{shown}\n... (output truncated; `grader debug {function}` shows all of it)"


def _describe_test(failure: Failure, case_failure: CaseFailure) -> None:
    """Add the statement of an ordinary test, or the examples of a doctest, to `failure`."""
    error, statement = case_failure.error, truncate(case_failure.statement, 600)
    if isinstance(error, OutputMismatch):
        failure.summary, failure.call = "The output of this example is wrong.", statement
        failure.expected = truncate(error.expected, 600) or "(no output)"
        failure.actual = truncate(remove_addresses(error.actual), 600) or "(no output)"
    elif isinstance(error, CheckAborted | RemoteError):
        failure.call = failure.call or statement
    else:
        message = _format_error(error) if type(error) is AssertionError else failure.summary
        if mismatch := case_failure.mismatch:
            _set_values(failure, mismatch)
            message = _extract_author_message(message)
        elif isinstance(error, AssertionError):
            failure.actual = ""  # The message has the values.
        lines = [truncate(line, 200) for line in message.split("\n") if line.strip()]
        failure.summary = "\n".join([f"This fails: {statement}", *lines[:_MAX_MESSAGE_LINES]])


def _extract_author_message(message: str) -> str:
    """Return the part of an assertion's `message` that is not pytest's or unittest's own."""
    if match := re.search(r"(?:^|\n)assert ", message):
        return message[: match.start()]
    return message.rpartition(" : ")[2] if " : " in message else ""


def _set_values(failure: Failure, mismatch: Mismatch) -> None:
    expected, actual, label = mismatch.expected, mismatch.actual, ""
    path = mismatch.difference.path
    is_long = isinstance(expected, tuple | list) and len(format_brief(expected)) > 70
    if mismatch.parts and path and is_long:
        # The part that differs fits on a line, where the whole would not.
        expected, actual = expected[path[0]], actual[path[0]]
        label = f"{mismatch.parts[path[0]]} = " if path[0] < len(mismatch.parts) else ""
    failure.expected, failure.actual = label + format_brief(expected), label + format_brief(actual)
    difference = truncate(mismatch.format_difference(), 400)
    if difference != f"result is {failure.actual}, expected {failure.expected}":
        failure.difference = difference
    if failure.expected == failure.actual and isinstance(expected, float):
        failure.expected, failure.actual = format_exact(expected), format_exact(actual)


def select_relevant_calls(calls: list[Call], mismatch: Mismatch | None) -> list[Call]:
    """Return those of `calls` that are needed to see the failure, which may be a `mismatch`."""
    calls = [call for call in calls if from_bytes(call.request)[0] != "resume"]
    if calls and from_bytes(calls[-1].request)[0] in PROGRAM_OPERATIONS:
        return calls[-1:]
    if any(type(from_bytes(call.request)[1]) is not str for call in calls):
        return calls  # An object's state depends on all earlier calls.
    for call in reversed(calls):
        if mismatch and call.value is mismatch.actual:
            return [call]
    return calls if len(calls) <= 4 else calls[-1:]


def _summarize_failure(case_failure: CaseFailure) -> str:
    error = case_failure.error
    if isinstance(error, WorkerTerminated):
        return f"Your code {error.reason}."
    if isinstance(error, CheckAborted):
        return error.reason
    if isinstance(error, RemoteError):
        raised = f"{type(error).__name__}: {error.raised.message}".rstrip(": ")
        raised += f". {error.raised.suggestion}" if error.raised.suggestion else ""
        expected = error.instead_of
        return f"This call should raise {expected}, not {raised}" if expected else raised
    if isinstance(error, Mismatch):
        return WRONG_RESULT_SUMMARY
    text = _format_error(error)
    if isinstance(error, AssertionError):
        # pytest appends the expression to the author's message.
        sentence = re.split(r"(?:^|\n)assert ", text)[0]
        if sentence or case_failure.mismatch:
            return re.sub(r"\n  ", "\n", sentence) or WRONG_RESULT_SUMMARY
        return f"This does not hold: {text.removeprefix('assert ').splitlines()[0]}" if text else ""
    if text.startswith("DID NOT RAISE"):
        type_names = re.findall(r"(\w+)'>", text) or text.split()[3:]
        return f"This call should raise {' or '.join(type_names)}."
    if not isinstance(error, Exception):  # From `pytest.fail`.
        return text
    return f"The check could not use your result ({type(error).__name__}: {text})."


def _format_error(error: BaseException) -> str:
    try:
        return remove_addresses(str(error))
    except ValueError:  # Holds an integer too long to print.
        return ""


def _quote_line(frame: Frame, submission: Submission) -> tuple[str, str]:
    """Return the file of `frame`, and its position and source. Both are empty if it is unknown."""
    location, line = frame
    for file, program in submission.programs.items():
        for cell in program.cells:
            lines = cell.text.split("\n") if cell.location == location else []
            if 0 < line <= len(lines):
                return file, f"{location}, line {line}: {truncate(lines[line - 1].strip(), 160)}"
    return "", ""


def _set_location(
    failure: Failure, frames: list[Frame], submission: Submission, exercise: str, function: str
) -> None:
    """Set the line that raised or, for a wrong value, the line that defines `function`."""
    for frame in frames[-1:]:
        failure.file, failure.where = _quote_line(frame, submission)
        if failure.file:
            failure.line = 0 if submission.programs[failure.file].notebook else frame[1]
            return
    failure.file = submission.exercises.get(exercise, "")
    main_program: Any = submission.programs.get(failure.file)
    if main_program and not main_program.notebook:
        text = main_program.cells[0].text
        for match in re.finditer(rf"^(def|class) {re.escape(function)}\b", text, re.MULTILINE):
            failure.line = text.count("\n", 0, match.start()) + 1
