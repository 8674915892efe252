"""`grader watch`: grade on every save."""

import contextlib
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence

import click
from msgspec import structs

from grader.errors import GraderError
from grader.grading.incremental import IncrementalGrader, SubmissionVersion, Target, Verdict
from grader.grading.selection import resolve_selection
from grader.model.course import Course
from grader.model.result import CheckResult, Result
from grader.reporting.feedback import Guide
from grader.reporting.terminal import render_text
from grader.student.file_status import FileStatuses, stat_course, stat_work
from grader.student.guide import build_guide
from grader.student.hints import reveal_hint_for_result
from grader.student.keyboard import open_keyboard
from grader.testing.submissions import read_submission
from grader.util.text import escape_control_characters

_POLL_SECONDS = 0.025
_BUSY_POLL_SECONDS = 0.1
_DEBOUNCE_SECONDS = 0.015  # An editor may empty or move a file before it writes.
_KEYS = "h hint   a all failures   q quit"


class _FocusedResult(Result, kw_only=True):
    """A result whose next check to fix is, if possible, in the exercise `focus`."""

    focus: str = ""

    def find_next_to_fix(self) -> CheckResult | None:
        own = [check for check in self.checks if check.exercise == self.focus]
        check = Result(score=0, max_score=0, checks=own).find_next_to_fix()
        return check if check and not check.fix_first else super().find_next_to_fix()


def watch_course(course: Course, names: Sequence[str], *, colour: bool) -> None:
    """Grade the exercises or functions `names` whenever a file of `course` changes."""
    with (
        contextlib.suppress(KeyboardInterrupt),
        open_keyboard() as read_key,
        contextlib.closing(_Watcher(course, names, colour)) as watcher,
    ):
        watcher.open_grader()  # Only now does an invalid name or course end the command.
        watcher.grade_work()
        while (key := read_key(_POLL_SECONDS)) != "q":
            watcher.handle_key(key)
            if _stat_files(course) != watcher.statuses:
                watcher.grade_work()


class _Superseded(BaseException):
    """Cancels a run, because a file has changed since it started."""


def _stat_files(course: Course) -> FileStatuses:
    return stat_work(course) | stat_course(course)


class _Watcher:
    def __init__(self, course: Course, names: Sequence[str], colour: bool) -> None:
        self._course, self._names, self._colour = course, names, colour
        self._verdicts: dict[Target, Verdict] = {}
        self._sources: dict[Target, tuple[str, ...]] = {}
        self._result: Result | None = None
        self._focus = ""
        self._show_all = False
        self._grader: IncrementalGrader | None = None
        self._course_statuses: FileStatuses = {}
        self._version: SubmissionVersion | None = None
        self._guide = Guide()
        self._next_poll = 0.0
        self.statuses = _stat_files(course)  # Of the files that the last run started on.

    def close(self) -> None:
        if self._grader:
            self._grader.close()
        self._grader = None

    def open_grader(self) -> IncrementalGrader:
        statuses = stat_course(self._course)
        if self._grader is None or statuses != self._course_statuses:
            self.close()
            self._course_statuses, self._verdicts, self._sources = statuses, {}, {}
            self._grader = IncrementalGrader(self._course)
            self._grader.poll = self._cancel_if_changed
            _, selection = resolve_selection(self._names, self._grader.judge.graded_names)
            self._targets = self._grader.select_targets(selection)
        return self._grader

    def grade_work(self) -> None:
        if sys.stdout.isatty():  # An endless loop takes seconds to stop.
            click.echo("Checking...", nl=False)
        while (current := _stat_files(self._course)) != self.statuses:
            self.statuses = current
            time.sleep(_DEBOUNCE_SECONDS)
        self._run_steps(lambda: self._update_result(self.open_grader()))

    def _cancel_if_changed(self) -> None:
        if time.monotonic() >= self._next_poll:
            self._next_poll = time.monotonic() + _BUSY_POLL_SECONDS
            if _stat_files(self._course) != self.statuses:
                raise _Superseded

    def _run_steps(self, start: Callable[[], Iterator[str]]) -> None:
        """Show the report after each step of `start()`, with the activity that it yields."""
        try:
            with warnings.catch_warnings(action="ignore"):  # From parsing the student's code.
                for activity in start():
                    self._show(self._render_report(), activity)
        except _Superseded:
            self.statuses = {}  # Grade again, even if the change is undone.
        except (GraderError, OSError) as error:
            self._result = None
            self.close()
            self._show(f"Error: {escape_control_characters(str(error))}\n")

    def handle_key(self, key: str) -> None:
        if key == "a" and self._result:
            self._show_all = not self._show_all
            self._run_steps(self._locate_faults)
        elif key == "h" and self._result and self._grader:
            try:
                text = reveal_hint_for_result(
                    self._course, self._result, self._grader.judge.graded_names
                )
            except (GraderError, OSError) as error:
                text = f"Error: {escape_control_characters(str(error))}"
            self._show(f"{self._render_report()}\n{text}\n")

    def _update_result(self, grader: IncrementalGrader) -> Iterator[str]:
        """Grade the edited functions, their exercise, then the rest, and yield after each step."""
        version = SubmissionVersion(read_submission(grader.course, grader.judge.graded_names))
        self._version = version
        before, self._sources = self._sources, {t: version.get_source(t) for t in self._targets}
        edited = [target for target in before if before[target] != self._sources[target]]
        self._focus = edited[0].exercise if edited else self._focus
        focused = [target for target in self._targets if edited and target.exercise == self._focus]
        for targets in filter(None, [edited, focused, self._targets]):
            self._verdicts |= grader.grade(version, targets)
            fields = structs.asdict(grader.combine_verdicts(self._verdicts))
            self._result = _FocusedResult(**fields, focus=self._focus)
            self._guide = build_guide(grader.course, None, version.submission, self._result)
            if all(v.key == version.get_cache_key(t.exercise) for t, v in self._verdicts.items()):
                break
            yield "Checking what depends on it..."
        yield from self._locate_faults()

    def _locate_faults(self) -> Iterator[str]:
        assert self._result and self._grader and self._version
        first = self._result.find_next_to_fix()
        if first and (self._show_all or not (first.status == "todo" or first.repair is not None)):
            yield "Checking which line causes it..."
            functions = None if self._show_all else [first.function]
            self._grader.locate_faults(self._version, self._result, functions)
        yield ""

    def _render_report(self) -> str:
        assert self._result
        return render_text(
            self._result, show_all=self._show_all, colour=self._colour, guide=self._guide
        )

    def _show(self, report: str, activity: str = "") -> None:
        keys = _KEYS if sys.stdin.isatty() else "Ctrl-C quits."
        status = activity or f"Watching for changes.   {keys}"
        click.clear()
        click.echo(f"{report}\n{click.style(status, dim=True) if self._colour else status}")
