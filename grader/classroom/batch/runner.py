"""One run of `grader grade`, from the download to the published gradebook."""

import copy
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import click

from grader.authoring.private import prepare_private_cases
from grader.classroom.batch.assignment import Scope, require_same_assignment, resolve_scope
from grader.classroom.batch.attempts import AttemptReader
from grader.classroom.batch.enrollment import enroll_students
from grader.classroom.batch.jobs import Job, Outcome, grade_job, open_judge
from grader.classroom.batch.run_summary import RunSummaryBuilder
from grader.classroom.batch.scheduler import Scheduler
from grader.classroom.gradebook.grades import Gradebook
from grader.classroom.gradebook.localization import locate_class_faults
from grader.classroom.gradebook.overrides import create_override_sheets
from grader.classroom.gradebook.publish import (
    publish_grades,
    publish_result,
    require_own_grades_file,
)
from grader.classroom.lms.downloads import open_download
from grader.classroom.rosters.roster import RosterEntry, read_roster
from grader.classroom.rosters.teams import merge_rosters
from grader.classroom.storage.formats import Manifest
from grader.classroom.storage.migration import migrate_directory
from grader.classroom.storage.store import Store, require_outside_exercises
from grader.classroom.summary import Summary
from grader.errors import GraderError
from grader.model.course import Course
from grader.testing.cache_keys import CacheKeys
from grader.util.files import write_atomically
from grader.util.process_pool import map_unordered
from grader.util.text import format_count
lazy from grader.classroom.batch.cluster import grade_on_cluster


@dataclass(frozen=True, kw_only=True)
class BatchRequest:
    """The options of `grader grade`."""

    course: Course
    submissions: Path
    out: Path
    assignment: str | None = None
    only: Sequence[str] = ()
    students: Sequence[str] = ()
    roster: Path | None = None
    jobs: int | None = None
    fresh: bool = False
    locate_faults: bool = False
    disposable_machine: bool = False
    scheduler: str | None = None


@dataclass(frozen=True)
class BatchResult:
    """The grades and summary of a finished run."""

    gradebook: Gradebook
    summary: Summary
    error_count: int  # Students left ungraded by an error in the grader or a check.

    def raise_on_errors(self) -> None:
        """Raise GraderError if any student could not be graded."""
        if self.error_count:
            count = format_count(self.error_count, "student")
            raise GraderError(f"{count} could not be graded: an error in the course or the grader.")


def grade_class(request: BatchRequest) -> BatchResult:
    """Grade what has changed in `request.submissions`, and publish the grades to `request.out`."""
    course, store, source = request.course, Store(request.out), request.submissions
    course.select_assignment(request.assignment, request.only)  # Validates both.
    require_outside_exercises(request.out, course)
    require_own_grades_file(store)
    roster = read_roster(request.roster) if request.roster else None
    excluded = _get_nested_output_name(request)
    with open_download(source, course.exercises, excluded) as download, store.lock():
        migrate_directory(store, course)
        previous = store.load_manifest() or Manifest()
        scope = resolve_scope(course, store, previous, request.assignment, request.only)
        prepare_private_cases(course, scope.selected, request.jobs)
        if not request.students:
            require_same_assignment(course, store, previous, scope, download)
        roster = merge_rosters(roster, previous.roster) if roster else previous.roster
        enrollment = enroll_students(
            download, previous.entries, _select_teams(roster, course, scope), store
        )
        cache_keys = CacheKeys(course)
        checks = previous.checks | {n: cache_keys.hash_grading_inputs(n) for n in scope.selected}
        manifest = Manifest(
            assignment=scope.assignment,
            late=scope.late,
            checks={name: checks.get(name, "") for name in scope.exercises},
            max_scores=previous.max_scores,
            entries=enrollment.entries,
            roster=roster,
        )

        create_override_sheets(store.root)
        gradebook = Gradebook(store.root, course, manifest)  # Validates the sheets before grading.
        try:
            keys = {key for text in request.students for key in gradebook.index.find_keys(text)}
        except LookupError as error:
            raise GraderError(f"--student: {error}") from None
        gradebook.bind_decisions()
        reader = AttemptReader(store, download, enrollment)
        scheduler = Scheduler(store, reader, manifest.checks, scope.selected, fresh=request.fresh)
        entries = [entry for entry in manifest.entries if not keys or entry.student.key in keys]
        with click.progressbar(
            sorted(entries, key=lambda entry: entry.team),
            label="Grading",
            show_pos=True,
            file=sys.stderr,
            hidden=not sys.stderr.isatty(),
        ) as progress:
            jobs = filter(None, map(scheduler.prepare_job, progress))
            for outcome in _run_jobs(request, scope.selected, jobs):
                # Save the manifest as unfinished: records are now newer than the published grades.
                if not scheduler.graded_count + scheduler.error_count:
                    store.save_manifest(manifest)
                scheduler.save_outcome(outcome)
        manifest.max_scores |= scheduler.max_scores
        for stem in {e.stem for e in previous.entries} - {e.stem for e in manifest.entries}:
            store.delete_student(stem)

        # The sheets may have changed meanwhile.
        gradebook = Gradebook(store.root, course, manifest)
        if request.locate_faults:
            _save_suspect_lines(request, gradebook)
        builder = RunSummaryBuilder(gradebook, download, enrollment)
        publish_grades(gradebook, builder.summary, builder.add_grade)
        summary = builder.build_summary(scheduler.graded_count)
        write_atomically(store.summary_path, summary.render_text() + "\n")
    return BatchResult(gradebook, summary, scheduler.error_count)


def _save_suspect_lines(request: BatchRequest, gradebook: Gradebook) -> None:
    store, required = gradebook.store, not request.disposable_machine
    for stem, result in locate_class_faults(gradebook, request.jobs, require_confinement=required):
        if record := store.load_record(stem):
            record.result.replace_checks(result.checks)
            store.save_record(stem, record)
            publish_result(store, stem, record.result)


def _select_teams(roster: list[RosterEntry], course: Course, scope: Scope) -> list[RosterEntry]:
    """Return `roster`, without its teams if the assignment of `scope` is individual."""
    settings = course.settings.assignments.get(scope.assignment or "")
    return (
        [copy.replace(e, team=None) for e in roster] if settings and not settings.teams else roster
    )


def _run_jobs(
    request: BatchRequest, exercises: list[str], jobs: Iterator[Job]
) -> Iterator[Outcome]:
    if (first_job := next(jobs, None)) is None:
        return iter(())
    jobs, course = chain([first_job], jobs), request.course
    required = not request.disposable_machine
    if request.scheduler:
        return grade_on_cluster(request.scheduler, course, exercises, required, jobs)
    protected = [request.submissions, request.out, *filter(None, [request.roster])]
    judge_factory = partial(open_judge, course, exercises, protected, required)
    return map_unordered(judge_factory, grade_job, jobs, request.jobs)


def _get_nested_output_name(request: BatchRequest) -> str:
    """Return the name of the output directory if it is among the submissions, else ""."""
    out, submissions = request.out.resolve(), request.submissions.resolve()
    if out.parent == submissions and (not out.exists() or Store(out).is_in_use()):
        return out.name
    if out.is_relative_to(submissions) or Store(out).is_managed_path(submissions):
        raise GraderError("--out overlaps the submissions. Pass a directory outside them.")
    return ""
