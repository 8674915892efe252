"""Comparison of printed text, line by line."""

import math
import re
from collections.abc import Callable
from itertools import zip_longest
from typing import Any

from grader.sandbox.errors import UnusableValueError
from grader.sandbox.module_proxy import Observation
from grader.sandbox.programs import CallRun, ProgramRun

_NUMBER = re.compile(r"([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)")
_INTEGER = re.compile(r"[-+]?[0-9]+")
_VISIBLE = {" ": "·", "\t": "→", "\r": "␍", "\n": "↵"}
_SHOWN_CHARACTERS = 100
_NO_LINE = "(end of output)"


class TextMismatch(AssertionError):
    """Text that differs from the expected text, first in `actual_line` and `expected_line`."""

    def __init__(self, summary: str, text: str, expected_line: str, actual_line: str) -> None:
        super().__init__(f"{summary}\nexpected: {expected_line}\nactual:   {actual_line}")
        self.summary, self.text = summary, text
        self.expected_line, self.actual_line = expected_line, actual_line
        self.advice: str | None = None


def assert_output(
    actual: Any,
    expected: Any,
    *,
    ignore_prompts: bool = False,
    ignore_case: bool = False,
    tolerance: float | None = None,
    exact: bool = False,
) -> None:
    """Fail unless `actual` has the lines of `expected`.

    Args:
        actual: Text, or the result of `run_program`, `call_with_input` or `observe`. A program
            must also end with the exit code of `expected`, or with 0 if that is text.
        expected: Text, or such a result of the reference.
        ignore_prompts: Whether to remove what `input()` printed.
        ignore_case: Whether upper and lower case are equal.
        tolerance: The allowed absolute error of a number for which `expected` has a fraction
            or an exponent.
        exact: Whether trailing whitespace, final blank lines and line endings count.
    """
    __tracebackhide__ = True
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise ValueError(f"`tolerance` must be a finite number, 0 or more, not {tolerance!r}.")
    if ignore_prompts and isinstance(actual, str | Observation):
        raise TypeError(
            "`ignore_prompts` needs the result of `run_program` or `call_with_input`, not text."
        )
    text, expected_text = (_get_text(value, ignore_prompts) for value in (actual, expected))
    lines, expected_lines = _split_lines(text, exact), _split_lines(expected_text, exact)

    def match_lines(line: str, other: str) -> bool:
        line, other = (line.casefold(), other.casefold()) if ignore_case else (line, other)
        return line == other or (tolerance is not None and _match_numbers(line, other, tolerance))

    if (index := _find_difference(lines, expected_lines, match_lines)) is not None:
        mismatch = _describe_difference(lines, expected_lines, index)
        bare_lines = _split_lines(_get_text(actual, True), exact)
        if _find_difference(bare_lines, expected_lines, match_lines) is None:
            mismatch.advice = "The prompt of `input()` is part of the output. Call it without one."
        raise mismatch
    exit_code = expected.exit_code if isinstance(expected, ProgramRun) else 0
    if isinstance(actual, ProgramRun) and actual.exit_code != exit_code:
        summary = "The output is right, but the exit code is wrong."
        raise TextMismatch(
            summary, f"exit {actual.exit_code}", str(exit_code), str(actual.exit_code)
        )


def _get_text(value: Any, ignore_prompts: bool) -> str:
    if isinstance(value, ProgramRun | CallRun):
        return value.stdout_without_prompts if ignore_prompts else value.stdout
    if isinstance(value, Observation):
        return value.output
    if not issubclass(type(value), str):
        raise UnusableValueError(value, "text")
    return str.__str__(value)


def _split_lines(text: str, exact: bool) -> list[str]:
    if exact:
        return re.findall(r".*\n|.+", text)
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip()
    return [line.rstrip() for line in text.split("\n")] if text else []


def _find_difference(
    lines: list[str], expected: list[str], match_lines: Callable[[str, str], bool]
) -> int | None:
    for index, (line, other) in enumerate(
        zip_longest(lines, expected) if lines != expected else ()
    ):
        if line is None or other is None or not match_lines(line, other):
            return index
    return None


def _match_numbers(line: str, expected: str, tolerance: float) -> bool:
    """Return whether `line` differs from `expected` only within `tolerance`. Integers are exact."""
    parts, expected_parts = _NUMBER.split(line), _NUMBER.split(expected)
    if len(parts) != len(expected_parts) or parts[::2] != expected_parts[::2]:
        return False
    # The margin keeps a difference of exactly `tolerance`, as of 0.13 and 0.12, within it.
    limit = tolerance * (1 + 1e-9)
    return all(
        text == other
        or (
            not _INTEGER.fullmatch(other.removesuffix("."))
            and math.isfinite(number := float(other))
            and abs(float(text) - number) <= limit
        )
        for text, other in zip(parts[1::2], expected_parts[1::2], strict=True)
    )


def _describe_difference(lines: list[str], expected: list[str], index: int) -> TextMismatch:
    line, other = (group[index] if index < len(group) else None for group in (lines, expected))
    pairs = enumerate(zip_longest(line or "", other or ""))
    column = next((column for column, (first, second) in pairs if first != second), 0)
    if line is None:
        summary = f"The output ends after line {index}." if index else "Nothing was printed."
    elif other is None:
        summary = f"The output should end after line {index}." if index else "Nothing is expected."
    else:
        summary = f"Line {index + 1} of the output is wrong, from character {column + 1}."
    shown = _format_line(other, column), _format_line(line, column)
    return TextMismatch(summary, "\n".join(lines), *shown)


def _format_line(line: str | None, column: int) -> str:
    """Return the part of `line` around `column`, with visible whitespace."""
    if not line:
        return _NO_LINE if line is None else "(empty line)"
    start = column - _SHOWN_CHARACTERS // 2 if column > _SHOWN_CHARACTERS - 20 else 0
    part = line[start : start + _SHOWN_CHARACTERS]
    visible = (_VISIBLE.get(c) or (c if c.isprintable() else ascii(c)[1:-1]) for c in part)
    return "..." * bool(start) + "".join(visible) + "..." * (start + len(part) < len(line))
