"""GitHub Markdown for job summaries and releases. Users' text never becomes markup."""

import re
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence

from grader.model.result import Result
from grader.reporting import plain_text
from grader.reporting.feedback import CheckGroup, group_checks, list_failures
from grader.util.text import escape_control_characters, format_count, truncate

MAX_FAILURES = 20
MAX_ROWS = 500


def render_markdown(result: Result, max_bytes: int) -> bytes:
    """Render the score by exercise and the failures of `result` in at most `max_bytes`."""
    rows = [_format_group(group) for group in group_checks(result)]
    failures = list_failures(result)

    def render(max_length: int) -> bytes:
        blocks = [f"## Score: {plain_text.format_score(result)}"]
        blocks.append(_format_table(("Exercise", "Points", "Checks"), rows))
        for check in failures[:MAX_FAILURES]:
            blocks.append(f"#### {_escape_inline(plain_text.format_title(check))}")
            blocks.append(_format_code_block(plain_text.format_feedback(check, max_length)))
        if len(failures) > MAX_FAILURES:
            blocks.append(f"`grader run` shows the other {len(failures) - MAX_FAILURES}.")
        if notes := plain_text.format_notes(result, max_length):
            blocks += ["### Notes", _format_code_block(notes)]
        return _join_blocks(blocks)

    return plain_text.render_within(render, max_bytes)


def render_class_markdown(students: Sequence[tuple[str, Result]], max_bytes: int) -> bytes:
    """Render a summary of `students`, as (name, result) pairs, in at most `max_bytes`."""
    checks = (check for _, result in students for check in result.checks)
    misses = Counter(f"{c.exercise}.{c.name}" for c in checks if c.status != "passed")
    missed = [(name, str(count)) for name, count in misses.most_common(10)]
    scores = [(name, plain_text.format_score(result)) for name, result in students]
    flagged = [(name, " ".join(result.attention)) for name, result in students if result.attention]
    sections = {
        ("Needs review", "Student", "Why"): flagged,
        ("Most missed checks", "Check", "Students"): missed,
        ("Points from checks", "Student", "Points"): scores,
    }

    def render(max_length: int) -> bytes:
        blocks = [f"## {format_count(len(students), 'student')} graded"]
        if percents := [result.percent for _, result in students]:
            mean, median = statistics.fmean(percents), statistics.median(percents)
            blocks.append(
                f"Mean {mean:.0f}%, median {median:.0f}%, before late penalties and manual marks."
            )
        for (title, *header), rows in sections.items():
            cells = [[_format_code(truncate(c, max_length)) for c in r] for r in rows[:MAX_ROWS]]
            blocks += [f"### {title}", _format_table(header, cells)] if rows else []
            if len(rows) > MAX_ROWS:
                blocks.append(f"And {len(rows) - MAX_ROWS} more: see `grades.csv`.")
        return _join_blocks(blocks)

    return plain_text.render_within(render, max_bytes)


def _join_blocks(blocks: Iterable[str]) -> bytes:
    return "".join(f"{block}\n\n" for block in blocks).encode()


def _format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _escape_inline(text: str) -> str:
    line = " ".join(escape_control_characters(text).split())
    return re.sub(r"[!#$&*:<>@\[\\\]_`|~]", lambda match: f"&#{ord(match[0])};", line)


def _format_code(text: str) -> str:
    """GitHub creates no links or mentions inside a code element."""
    return f"<code>{_escape_inline(text)}</code>"


def _format_code_block(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"


def _format_group(group: CheckGroup) -> list[str]:
    count = len(group.checks)
    state = "to do" if group.is_unstarted else f"{count - len(group.remaining)} of {count} passed"
    return [_format_code(group.name), plain_text.format_score(group), state]
