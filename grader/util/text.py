"""Escaping, truncation and pluralisation of text for display."""

import re

# Control characters except tab and newline, bidirectional overrides, surrogates, noncharacters.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# Text that a CI runner would execute as a command if it appeared in the log.
_CI_COMMAND = re.compile(r"^([^\S\n]*):(?=:)|#(?=#(?:vso)?\[)", re.MULTILINE)


def escape_control_characters(text: str) -> str:
    """Return `text` with control characters and CI workflow commands escaped."""
    text = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
    return _CI_COMMAND.sub(lambda match: match[0] + "\\", text)


def truncate(text: str, limit: int) -> str:
    """Return `text`, shortened with an ellipsis to at most `limit` characters."""
    return text if len(text) <= limit else text[: limit - 3] + "..."


def format_count(number: float, noun: str) -> str:
    """Return `number` and `noun`, in the plural unless `number` is 1."""
    return f"{number:g} {noun}{'' if number == 1 else 's'}"
