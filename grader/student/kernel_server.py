"""The judge behind a kernel's `check`: it reads one line of JSON and writes one.

The kernel sends the cells that it has executed. A confined worker executes each of them once, in
the same order, and every check runs in a fork of that worker.
"""

import contextlib
import copy
import os
import sys
from collections.abc import Hashable
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from grader.analysis.drafts import Draft
from grader.errors import GraderError
from grader.grading.failing_case import reproduce_failure
from grader.grading.incremental import IncrementalGrader, SubmissionVersion, Target, Verdict
from grader.grading.judge import suppress_output
from grader.grading.selection import resolve_selection
from grader.model.course import Course
from grader.model.result import Result
from grader.model.submission import Program, Submission
from grader.reporting.notebook import Notice, render_display_data
from grader.sandbox.client import WorkerClient
from grader.sandbox.fork_server import ForkServer
from grader.student.file_status import FileStatuses, stat_course, stat_paths, stat_work
from grader.student.history import History
from grader.testing.submissions import read_submission
from grader.util.text import escape_control_characters

_KERNEL_FILE = "this kernel"


class CheckRequest(Struct):
    """One call of `check`."""

    directory: Path = msgspec.field(name="folder")
    notebook: str  # Where the notebook is saved, if the kernel knows.
    history: list[str]
    targets: list[str | list[str]]  # A name, or all the names of an object.
    action: Literal["grade", "locate", "debug"] = "grade"


class _Session:
    """The state that is kept between the checks of one kernel on `course`."""

    def __init__(self, course: Course, stack: contextlib.ExitStack) -> None:
        self._course_statuses = stat_course(course)
        # The kernel's worker outlives the workers for the saved files, so it has its own server.
        self._fork_server = stack.enter_context(ForkServer(course))
        self._grader = stack.enter_context(contextlib.closing(IncrementalGrader(course)))
        self._graded_names = self._grader.judge.graded_names
        self._history = History()
        self._worker: WorkerClient | None = None
        stack.callback(self._close_worker)
        self._saved: tuple[FileStatuses, SubmissionVersion] | None = None
        self._saved_statuses: dict[Hashable, list[str]] = {}
        self.course = course

    def is_current(self, course: Course) -> bool:
        """Return whether this session was started on `course` as it is now."""
        return course.root == self.course.root and stat_course(course) == self._course_statuses

    def answer_request(self, request: CheckRequest) -> dict[str, str]:
        """Return the display data for `request` or, for `debug`, the code of the failing case."""
        program = self._history.update_program(request.history)
        draft = Draft(program)
        targets = self._select_targets(request.targets, draft)
        saved = self._read_saved(Path(request.notebook))
        live = SubmissionVersion(self._overlay_kernel(saved.submission, program, draft))
        verdicts = self._grader.grade(live, targets, self._update_worker(live.submission))
        result = self._grader.combine_verdicts(verdicts)
        if request.action == "debug":
            return self._describe_case(result, is_selected=bool(request.targets))
        first = result.find_next_to_fix()
        if first and request.action == "locate":
            functions = None if request.targets else [first.function]
            self._grader.locate_faults(live, result, functions, self._worker)
        files = {
            target.exercise: live.submission.exercises.get(target.exercise) for target in targets
        }
        result.notes = [  # The loader's notes would be about cells that have since been replaced.
            f"This kernel has run no work on {exercise}, so {file} was checked."
            for exercise, file in files.items()
            if file and file != _KERNEL_FILE and request.targets
        ]
        data = render_display_data(result, self._compare_with_saved(verdicts, live, saved))
        if request.action == "grade" and first and first.status != "todo":
            data["has_failure"] = "yes"  # The client removes this, and asks to locate the fault.
        return data

    def _describe_case(self, result: Result, *, is_selected: bool) -> dict[str, str]:
        assert self._worker
        found = reproduce_failure(self._grader.judge, self._worker, result, is_selected=is_selected)
        if not found:
            return {"message": "Every public check passes, so there is nothing to debug."}
        check, code = found
        if self._worker.submission.exercises[check.exercise] != _KERNEL_FILE:
            raise GraderError(f"This kernel has not defined {check.function}. Use `grader debug`.")
        if code.runs_pytest:
            raise GraderError(f"{check.name} needs pytest. Save, and use `grader debug`.")
        message = escape_control_characters(f"{check.function}: {check.title}\n{check.message}\n")
        return {"message": message, "setup": code.setup, "call": code.call}

    def _update_worker(self, submission: Submission) -> WorkerClient:
        if not (self._worker and self._worker.append_cells(submission, _KERNEL_FILE)):
            self._close_worker()
            judge = self._grader.judge
            self._worker = judge.create_worker(
                submission, judge.checks, self._fork_server, self._grader.slow_statements
            )
        return self._worker

    def _close_worker(self) -> None:
        if self._worker:
            self._worker.close()

    def _select_targets(self, arguments: list[str | list[str]], draft: Draft) -> list[Target]:
        names = [a if isinstance(a, str) else self._find_graded_name(a) for a in arguments]
        targets = self._grader.select_targets(resolve_selection(names, self._graded_names)[1])
        defined = [target for target in targets if draft.find_defined([target.function])]
        return targets if arguments or not defined else defined

    def _find_graded_name(self, aliases: list[str]) -> str:
        for exercise, names in self._graded_names.items():
            for name in set(aliases).intersection(names):
                return f"{exercise}.{name}"
        subject = aliases[0] if aliases else "This"
        raise GraderError(
            f"{subject} is not one of the course's functions, or not its latest version."
        )

    def _read_saved(self, notebook: Path) -> SubmissionVersion:
        """Return what `grader run` would grade, or `notebook` if that is saved elsewhere."""
        statuses = stat_work(self.course)
        is_saved = notebook.is_absolute() and notebook.suffix == ".ipynb" and notebook.is_file()
        is_elsewhere = is_saved and not any(map(notebook.samefile, statuses))
        statuses = stat_paths([notebook]) if is_elsewhere else statuses
        if self._saved is None or self._saved[0] != statuses:
            source = notebook if is_elsewhere else self.course
            self._saved = statuses, SubmissionVersion(read_submission(source, self._graded_names))
        return self._saved[1]

    def _overlay_kernel(self, saved: Submission, program: Program, draft: Draft) -> Submission:
        """Return `saved` with the kernel's `program` for each exercise that it works on."""
        exercises, missing = dict(saved.exercises), dict(saved.missing)
        for exercise, names in self._graded_names.items():
            other = saved.programs.get(saved.exercises.get(exercise, ""), program)
            # A stub in the kernel does not hide the work in a .py file.
            if draft.find_finished(names) or (
                draft.find_defined(names)
                and (other.notebook or not Draft(other).find_finished(names))
            ):
                exercises[exercise] = _KERNEL_FILE
                missing.pop(exercise, None)
        unused = set(saved.exercises.values()) - set(exercises.values())
        programs = {file: other for file, other in saved.programs.items() if file not in unused}
        programs[_KERNEL_FILE] = program
        return copy.replace(
            saved, programs=programs, exercises=exercises, missing=missing, notes=[], attention=[]
        )

    def _compare_with_saved(
        self, verdicts: dict[Target, Verdict], live: SubmissionVersion, saved: SubmissionVersion
    ) -> Notice | None:
        """Return why `grader run` would give other verdicts, if it would."""
        # Loading the saved notebook can be slow, so only functions that differ are graded in it.
        keys = {
            t: (t, saved.get_source(t))
            for t in verdicts
            if saved.get_source(t) != live.get_source(t)
        }
        new = [target for target, key in keys.items() if key not in self._saved_statuses]
        for target, verdict in self._grader.grade(saved, new).items():
            self._saved_statuses[keys[target]] = [check.status for check in verdict.checks]
        differing = {
            target: self._saved_statuses[key]
            for target, key in keys.items()
            if self._saved_statuses[key] != [check.status for check in verdicts[target].checks]
        }
        if not differing:
            return None
        if problem := saved.submission.missing.get(next(iter(differing)).exercise):
            return Notice(f"`grader run` cannot grade your saved work. {problem}", is_urgent=True)
        names = ", ".join(target.function for target in differing)
        if all(set(statuses) == {"todo"} for statuses in differing.values()):
            return Notice(
                f"The saved work is stale: for `grader run`, {names} is still to do. "
                "Save this notebook, or on Colab download it, before you hand it in.",
                is_urgent=False,
            )
        return Notice(
            f"`grader run` on your saved work gives another verdict on {names}. The reason is "
            "stale state: this kernel has run other code than is saved. Save the notebook. If "
            "that does not help, restart the kernel and run all cells.",
            is_urgent=True,
        )


def main() -> None:
    """Answer the requests on standard input until it is closed."""
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # What a check prints must not be read as a reply.
    decode = msgspec.json.Decoder(CheckRequest, dec_hook=lambda kind, text: kind(text)).decode
    session: _Session | None = None
    with contextlib.suppress(BrokenPipeError), contextlib.ExitStack() as stack:
        for request in map(decode, sys.stdin.buffer):
            try:
                course = _find_course(request.directory, session.course if session else None)
                if not (session and session.is_current(course)):
                    session = None
                    stack.close()
                    session = _Session(Course(course.root), stack)
                with suppress_output():
                    reply = session.answer_request(request)
            except (GraderError, OSError) as error:
                reply = {"error": escape_control_characters(str(error))}
            replies.write(msgspec.json.encode(reply) + b"\n")


def _find_course(directory: Path, previous: Course | None) -> Course:
    try:
        return Course.find(directory)
    except GraderError:
        if previous:  # The student has changed directory since.
            return previous
        raise GraderError(
            f"There is no course in or above {directory}. Run the notebook's first cell."
        ) from None


if __name__ == "__main__":
    main()
