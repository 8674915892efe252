"""Migration of an output directory from format 1.

Each step writes one file atomically and can be repeated, and the manifest is written last. An
interrupted migration therefore continues with the next command.
"""

import contextlib
import posixpath

from grader.classroom.storage.formats import (
    FORMAT,
    GradebookEntry,
    Manifest,
    StoredAttempt,
    StudentRecord,
    Total,
    Totals,
)
from grader.classroom.storage.store import Store, compute_attempt_digest
from grader.errors import GraderError
from grader.model.course import Course


def migrate_directory(store: Store, course: Course) -> None:
    """Bring `store`, an output directory of `course`, to the current format. Hold its lock."""
    manifest = store.load_manifest()
    if manifest and manifest.format == FORMAT:
        return
    entries = {entry.stem: entry for entry in manifest.entries} if manifest else {}
    totals = []
    for stem in store.list_stems():
        if (record := store.load_record(stem)) is None:
            continue
        if record.format < FORMAT:
            _migrate_record(store, stem, record, entries.get(stem))
        if manifest and (entry := entries.get(stem)):
            manifest.max_scores |= record.compute_max_scores()
            total = Total(student=entry.student, score=manifest.scores.get(entry.student.key))
            total.check_score, total.attempt_digest = record.result.score, record.attempt_digest
            totals.append(total)
    if manifest:
        store.save_totals(Totals(checks=manifest.checks, students=totals))
        manifest.assignment = _find_assignment(manifest, course)
        manifest.late = course.get_late_policy(manifest.assignment)
        manifest.format, manifest.scores = FORMAT, {}
        store.save_manifest(manifest)


def _migrate_record(
    store: Store, stem: str, record: StudentRecord, entry: GradebookEntry | None
) -> None:
    if record.has_submission:
        attempt = StoredAttempt(
            digest=record.files_digest,
            source=record.source,
            submitted=record.submitted,
            roster_time=entry.submitted if entry else None,
            marked_late=record.marked_late,
            diagnostics=record.diagnostics,
        )
        with contextlib.suppress(GraderError):  # Reported when the files are needed.
            files = store.load_files(stem)
            attempt.digest = compute_attempt_digest(files, record.diagnostics.error)
            attempt.code_names = [
                posixpath.basename(name) for name in files if name.endswith((".py", ".ipynb"))
            ]
            store.save_attempt(attempt.digest, files)
        record.attempts = [attempt]
    record.format = FORMAT
    store.save_record(stem, record)


def _find_assignment(manifest: Manifest, course: Course) -> str | None:
    """Return the one assignment of `course` that has exactly the exercises of `manifest`."""
    assignments = course.settings.assignments.items()
    names = [name for name, settings in assignments if {*settings.exercises} == {*manifest.checks}]
    return names[0] if len(names) == 1 else None
