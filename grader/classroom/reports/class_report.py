"""`grader class-report`: an overview of a class, with a page for each student."""

import contextlib
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from grader.classroom.gradebook.grades import Grade, Gradebook
from grader.classroom.gradebook.localization import locate_class_faults
from grader.classroom.gradebook.publish import open_gradebook
from grader.classroom.reports.class_statistics import (
    ClassStatistics,
    FailureGroup,
    StudentRow,
)
from grader.classroom.summary import Summary
from grader.errors import GraderError, SubmissionError
from grader.model.course import Course
from grader.model.result import CheckResult
from grader.model.submission import Submission
from grader.reporting.html import render_page
from grader.submission.programs import read_program
from grader.testing import recordings
from grader.testing.submissions import assemble_submission
from grader.util.files import write_atomically
lazy from grader.reporting.similarity import SimilarityIndex

# These limits keep the overview fast to open for thousands of students.
_MAX_GROUPS = 40  # Undiagnosed groups. The course itself bounds the number of known mistakes.
_MAX_NAMES = 12  # Per group. A larger group also gets its own page.
_MAX_MATCHES = 100
_MAX_CODE_LENGTH = 300_000  # Characters on one student's page.


class _GroupView(NamedTuple):
    group: FailureGroup
    example: CheckResult
    names: list[StudentRow]
    page: str  # The page that lists all members, if `names` is truncated.


class _ReportWriter:
    """Writes the report's pages. Links are relative, so that the directory can be moved."""

    def __init__(self, gradebook: Gradebook) -> None:
        self._gradebook, self._root = gradebook, gradebook.store.root / "report"
        self.stats = ClassStatistics()
        for stale in [*self._root.glob("students/*.html"), *self._root.glob("groups/*.html")]:
            stale.unlink()

    def write_student(self, grade: Grade, files: dict[str, bytes], submission: Submission) -> None:
        """Write the page for `grade` with the code in `submission`, and update the statistics."""
        student = self.stats.add_grade(grade)
        programs = dict(submission.programs)
        # Include ambiguous candidates: none was graded, and the instructor may have to choose one.
        for name in files.keys() - programs.keys():
            if any(name in reason for reason in submission.missing.values()):
                with contextlib.suppress(SubmissionError):
                    programs[name] = read_program(name, files[name])
        code, remaining = {}, _MAX_CODE_LENGTH
        for name, program in sorted(programs.items()):
            size = sum(len(cell.text) for cell in program.cells)
            if size <= remaining:
                code[name], remaining = program.cells, remaining - size
        attempt = grade.attempts[grade.attempt_index] if grade.attempts else None
        self._write_page(
            f"students/{grade.stem}",
            "class_student",
            grade=grade,
            student=student,
            answers=self._gradebook.answers.read_texts(attempt).texts,
            code=code,
            too_long=sorted(programs.keys() - code.keys()),
        )

    def write_index(self, matches: Sequence[object] | None) -> Path:
        """Write the overview and return its path. `matches` is None without --similarity."""
        undiagnosed = self.stats.list_groups(diagnosed=False)
        return self._write_page(
            "index",
            "class",
            stats=self.stats,
            mean=statistics.fmean(self.stats.percents or [0]),
            median=statistics.median(self.stats.percents or [0]),
            mistakes=self._write_groups(self.stats.list_groups(diagnosed=True), "mistake"),
            behaviours=self._write_groups(undiagnosed[:_MAX_GROUPS], "behaviour"),
            more_behaviours=len(undiagnosed[_MAX_GROUPS:]),
            matches=matches and matches[:_MAX_MATCHES],
            more_matches=len((matches or [])[_MAX_MATCHES:]),
        )

    def _write_groups(self, groups: list[FailureGroup], kind: str) -> list[_GroupView]:
        views = []
        for number, group in enumerate(groups, 1):
            students = group.members
            example = group.example
            page = f"groups/{kind}-{number}" if len(students) > _MAX_NAMES else ""
            if page:
                self._write_page(page, "class_group", item=_GroupView(group, example, students, ""))
            views.append(_GroupView(group, example, students[:_MAX_NAMES], page))
        return views

    def _write_page(self, name: str, template: str, **values: object) -> Path:
        path, title = self._root / f"{name}.html", self._gradebook.course.settings.title
        write_atomically(path, render_page(template, course=title, **values))
        return path


def write_class_report(
    directory: Path, course: Course, *, similarity: bool = False, locate_faults: bool = True
) -> Summary:
    """Write the report for the output `directory` of `course`. The summary names its index page.

    If `similarity` is true, the report also lists submissions with similar code. If
    `locate_faults` is true, it shows repairs. They are not stored, so no feedback changes.
    """
    summary, graded_names = Summary(), recordings.load_graded_names(course)
    with open_gradebook(directory, course, summary) as gradebook:
        code_index = _create_index(gradebook, graded_names) if similarity else None
        located = _locate_faults(gradebook, summary) if locate_faults else {}
        writer, sources = _ReportWriter(gradebook), set()
        for index, grade in enumerate(gradebook):
            grade.result.replace_checks(located.get(grade.stem, []))
            files = gradebook.load_files(grade) if grade.source else {}
            submission = assemble_submission(files, graded_names)
            writer.write_student(grade, files, submission)
            if code_index and grade.source not in sources:  # Team members share one submission.
                code_index.add_submission(index, submission)
                sources.add(grade.source)
        path = writer.write_index(code_index.find_matches() if code_index else None)
    summary.headline = f"Open {path.resolve().as_uri()}"
    return summary


def _locate_faults(gradebook: Gradebook, summary: Summary) -> dict[str, list[CheckResult]]:
    """Return the checks that have suspect lines, by stem."""
    located = {}
    try:
        for stem, result in locate_class_faults(gradebook):
            located[stem] = [check for check in result.checks if check.suspect_lines]
    except GraderError as error:  # The stored results are still worth reporting.
        summary.add_entry("Faults were not located", str(error))
    return located


def _create_index(gradebook: Gradebook, names: dict[str, list[str]]) -> SimilarityIndex:
    stubs = {
        e: recordings.load_suite(gradebook.course.get_cases_path(e)).stub
        for e in gradebook.exercises
    }
    try:
        return SimilarityIndex(names, stubs)
    except ModuleNotFoundError as error:
        raise GraderError("--similarity needs copydetect: pip install copydetect") from error
