"""A result as a notebook displays it: HTML, with plain text as the fallback."""

from typing import NamedTuple

from grader.model.result import Result
from grader.reporting.html import render_page
from grader.reporting.terminal import render_text
from grader.util.text import escape_control_characters


class Notice(NamedTuple):
    """A message about the kernel's state, shown below the result."""

    text: str
    is_urgent: bool


def render_display_data(result: Result, notice: Notice | None) -> dict[str, str]:
    """Return the content of a Jupyter `display_data` message for `result` and `notice`."""
    text = render_text(result) + (f"\n{escape_control_characters(notice.text)}\n" if notice else "")
    return {"text/plain": text, "text/html": render_page("notebook", result=result, notice=notice)}
