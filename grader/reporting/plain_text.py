"""Plain-text feedback for CI services and grading hosts, which limit its size."""

from collections.abc import Callable

from grader.errors import GraderError
from grader.model.result import CheckResult, Result
from grader.reporting.feedback import CheckGroup, build_feedback, describe_hidden_points
from grader.util.text import escape_control_characters, truncate

_MESSAGE_LENGTHS = (8000, 2000, 500, 100, 20)


def format_title(check: CheckResult) -> str:
    """Return the exercise and title of `check`."""
    return escape_control_characters(f"{check.exercise}: {check.title or check.name}")


def format_score(scored: Result | CheckGroup) -> str:
    """Return the score of `scored`, as in "3 / 4"."""
    return f"{scored.score:g} / {scored.max_score:g}"


def format_feedback(check: CheckResult, max_length: int) -> str:
    """Return the feedback for `check`. Each part is cut to `max_length`, so the hint survives."""
    feedback = build_feedback(check, "standalone")
    parts = [feedback.summary, feedback.dependency, *(f"Look at {s}." for s in feedback.suspects)]
    parts.append(feedback.hint and f"Hint: {feedback.hint}")
    return "\n".join(format_message(part, max_length) for part in parts if part)


def format_notes(result: Result, max_length: int) -> str:
    """Return the hidden points, problems and notes of `result` in `max_length` characters."""
    lines = filter(None, [describe_hidden_points(result), *result.attention, *result.notes])
    return format_message("\n".join(lines), max_length)


def format_message(text: str, max_length: int) -> str:
    """Return `text`, escaped and truncated to `max_length` characters."""
    return truncate(escape_control_characters(text[: max_length + 1]), max_length)


def render_within(render: Callable[[int], bytes], max_bytes: int) -> bytes:
    """Return `render(max_length)` for the largest message length that fits in `max_bytes`."""
    for max_length in _MESSAGE_LENGTHS:
        if len(content := render(max_length)) <= max_bytes:
            return content
    raise GraderError(f"The results exceed this host's {max_bytes:,} bytes. Grade fewer exercises.")
