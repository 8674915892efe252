"""A result as text for a terminal or a file."""

import shutil
import textwrap

import click

from grader.model.result import CheckResult, Result
from grader.reporting import feedback as model
from grader.reporting.feedback import Guide
from grader.util.text import escape_control_characters, format_count

_BAR_WIDTH = 20
_MAX_QUESTIONS = 4


def render_text(
    result: Result, *, show_all: bool = False, colour: bool = False, guide: Guide | None = None
) -> str:
    """Render the progress of `result` by exercise, then the next failure to fix.

    Args:
        result: The result to render.
        show_all: Whether to show every failure instead of the next one.
        colour: Whether to use ANSI styles and the terminal's width.
        guide: The paths and the unanswered questions to mention.
    """
    details = render_details(result, show_all=show_all, colour=colour, guide=guide)
    return render_scores(result, colour=colour) + details


def render_scores(result: Result, *, colour: bool) -> str:
    """Render the first part of `render_text`, which fault localization does not change."""
    writer = _TextWriter(colour, Guide())
    writer.write_progress(result)
    writer.write_notes(result)
    return writer.get_text()


def render_details(result: Result, *, show_all: bool, colour: bool, guide: Guide | None) -> str:
    """Render the part of `render_text` that follows `render_scores`."""
    writer = _TextWriter(colour, guide or Guide())
    total = model.CheckGroup(result.helper_checks + result.checks)
    if show_all:
        writer.write_all_failures(total)
    elif check := result.find_next_to_fix():
        writer.write_next_step(check, total)
    if hidden := model.describe_hidden_points(result):
        writer.lines += ["", hidden if total.remaining else f"All public checks pass. {hidden}"]
    elif not total.remaining:
        writer.lines += ["", writer.style("All checks pass.", fg="green", bold=True)]
    writer.write_unanswered(is_next=not total.remaining)
    return writer.get_text()


class _TextWriter:
    def __init__(self, colour: bool, guide: Guide) -> None:
        self.colour, self.guide = colour, guide
        self.width = min(shutil.get_terminal_size().columns, 100) if colour else 100
        self.lines: list[str] = []

    def get_text(self) -> str:
        return "".join(f"{line.rstrip()}\n" for line in self.lines)

    def style(self, text: str, fg: str | None = None, bold: bool = False, dim: bool = False) -> str:
        text = escape_control_characters(text)
        return click.style(text, fg=fg, bold=bold or None, dim=dim or None) if self.colour else text

    def wrap_text(self, text: str, indent: int = 0) -> list[str]:
        width = max(self.width - indent, 30)
        wrapped = (textwrap.wrap(t, width) if len(t) > width else [t] for t in text.split("\n"))
        return [*lines for lines in wrapped]

    def write_paragraph(self, text: str, fg: str | None = None) -> None:
        self.lines += [f"  {self.style(line, fg)}" for line in self.wrap_text(text, 2)]

    def write_row(self, label: str, lines: list[str], fg: str | None = None) -> None:
        for line in lines:
            self.lines.append(f"  {self.style(f'{label:<10}', dim=True)}{self.style(line, fg)}")
            label = ""

    def write_progress(self, result: Result) -> None:
        groups = model.group_checks(result)
        width = max(map(len, ["Total", *(group.name for group in groups)]))
        for group in groups:
            state = self.format_state(group)
            self.lines.append(f"{group.name:<{width}}  {self.format_bar(group)}  {state}")
        percent = int(result.percent + 1e-9)  # Rounded down, so that 100% means full marks.
        label = self.style("Total".ljust(width), bold=True)
        self.lines.append(f"{label}  {self.format_bar(result)}  {percent}%")

    def format_bar(self, scored: Result | model.CheckGroup) -> str:
        length = int(_BAR_WIDTH * scored.score / scored.max_score) if scored.max_score else 0
        full, empty = ("━", "━") if self.colour else ("#", ".")
        bar = self.style(full * length, "green") + self.style(
            empty * (_BAR_WIDTH - length), dim=True
        )
        return f"{bar} {scored.score:>4g}/{scored.max_score:<4g}"

    def format_state(self, group: model.CheckGroup) -> str:
        if group.is_unstarted:
            return self.style("to do", "yellow")
        failing = self.style(f"{format_count(len(group.failing), 'check')} failing", "red")
        parts = [failing] if group.failing else []
        parts += [self.style(f"{group.todo_count} to do", "yellow")] if group.todo_count else []
        return ", ".join(parts) or self.style("done", "green")

    def write_notes(self, result: Result) -> None:
        if result.attention or result.notes:
            self.lines.append("")
        for problem in result.attention:
            self.lines += [
                self.style(line, "red") for line in self.wrap_text(f"Problem: {problem}")
            ]
        for note in result.notes:
            self.lines += [self.style(line, dim=True) for line in self.wrap_text(f"Note: {note}")]

    def write_next_step(self, check: CheckResult, total: model.CheckGroup) -> None:
        if check.status == "todo":
            is_own = f"{check.unwritten}.".startswith(f"{check.function}.")
            context = f" in {check.exercise}" if is_own else f", which {check.function} uses"
            context = "" if check.unwritten == f"{check.exercise}.py" else context  # A program.
            self.lines += ["", self.style(f"Next: write {check.unwritten}{context}", bold=True)]
            self.write_paragraph(check.title)
            if check.diagnosis:
                self.write_row("hint", self.wrap_text(check.diagnosis, 12), "cyan")
            self.write_paths(check)
            advice = f"The stub states the rules. Stuck? Try `grader hint {check.function}`."
            return self.write_paragraph(advice)
        self.write_failure(check, "Next to fix: ")
        self.write_paths(check)
        callers = dict.fromkeys(
            c.function for c in total.remaining if c.fix_first == check.function
        )
        if callers:
            verb = "uses" if len(callers) == 1 else "use"
            self.write_paragraph(f"Fix {check.function} first: {', '.join(callers)} {verb} it.")
        if count := len(total.failing) - 1:
            self.lines += ["", self.style(f"`grader run --all` shows {count} more.", dim=True)]

    def write_paths(self, check: CheckResult) -> None:
        if (failure := check.failure) and (path := self.guide.paths.get(failure.file)):
            suspects = (s.line for s in check.suspect_lines if s.file == failure.file)
            line = next(suspects, failure.line)
            cell = failure.where.removeprefix(failure.file) if check.status == "todo" else ""
            self.write_row("file", [f"{path}:{line}" if failure.line else path + cell])
        if lesson := self.guide.lessons.get(check.exercise):
            self.write_row("lesson", [lesson])

    def write_unanswered(self, *, is_next: bool) -> None:
        if ids := self.guide.unanswered:
            listed = ", ".join(ids[:_MAX_QUESTIONS]) + ", ..." * (len(ids) > _MAX_QUESTIONS)
            count = format_count(len(ids), "written question")
            text = f"{count} in {self.guide.answers_path}: {listed}"
            lines = self.wrap_text(f"Next: answer {text}" if is_next else f"Unanswered: {text}")
            self.lines += ["", *(self.style(line, bold=is_next, dim=not is_next) for line in lines)]

    def write_all_failures(self, total: model.CheckGroup) -> None:
        for check in total.failing:
            self.write_failure(check)
        for advice in dict.fromkeys(c.diagnosis for c in total.remaining if c.status == "todo"):
            self.lines += ["", *map(self.style, self.wrap_text(advice))] if advice else []
        if names := ", ".join(dict.fromkeys(c.unwritten for c in total.remaining if c.unwritten)):
            self.lines += ["", *self.wrap_text(escape_control_characters(f"Still to do: {names}"))]

    def write_failure(self, check: CheckResult, prefix: str = "") -> None:
        heading = self.style(f"{prefix}{check.function}", bold=True)
        status = self.style(check.status.upper(), "red")
        detail = f"({check.exercise}, {check.name}, {format_count(check.max_score, 'point')})"
        self.lines += ["", f"{heading}  {status}  {self.style(detail, dim=True)}"]
        self.write_paragraph(check.title)
        feedback = model.build_feedback(check, "compact")
        if feedback.summary:
            self.write_paragraph(feedback.summary, "red")
        for label, text in feedback.rows:
            self.write_row(label, text.split("\n"))  # Not wrapped, so that code can be pasted.
        if feedback.dependency:
            self.write_paragraph(feedback.dependency, "yellow")
        self.write_row("look at", list(feedback.suspects), "yellow")
        if feedback.hint:
            self.write_row("hint", self.wrap_text(feedback.hint, 12), "cyan")
