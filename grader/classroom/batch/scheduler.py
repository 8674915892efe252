"""Incremental scheduling: deciding which exercises need grading, and storing the outcomes."""

from dataclasses import dataclass, field

from grader.classroom.batch.attempts import AttemptReader
from grader.classroom.batch.jobs import Job, Outcome
from grader.classroom.gradebook.publish import publish_result
from grader.classroom.storage.formats import CacheKey, GradebookEntry, StudentRecord
from grader.classroom.storage.store import Store
from grader.model.result import Result, sum_points

type _JobId = tuple[str, ...]  # Equal for teammates, who are graded once.


@dataclass
class Scheduler:
    """Creates jobs for the `selected` exercises whose results in `store` are stale.

    `checks` has the digest of every exercise in the gradebook, selected or not. If `fresh` is true,
    every result is stale.
    """

    store: Store
    reader: AttemptReader
    checks: dict[str, str]
    selected: list[str]
    fresh: bool
    graded_count: int = 0
    error_count: int = 0
    max_scores: dict[str, float] = field(default_factory=dict)  # Of the exercises just graded.
    _jobs: dict[str, tuple[_JobId, Job]] = field(default_factory=dict)  # By `Job.key`.
    _waiting: dict[_JobId, list[tuple[str, StudentRecord]]] = field(default_factory=dict)
    _last_id: _JobId = ()
    _last_outcome: Outcome | None = None

    def prepare_job(self, entry: GradebookEntry) -> Job | None:
        """Return the job for `entry`, or None if its results are current or a teammate's.

        Pass the members of a team one after another.
        """
        old = self.store.load_record(entry.stem)
        record = self.reader.build_record(entry, old)
        stale = self._find_stale(old, record.files_digest)
        if old:
            valid = [name for name in self.checks if name in old.cache_keys and name not in stale]
            record.cache_keys = {name: old.cache_keys[name] for name in valid}
            if record.cache_keys:
                record.result = _merge_results(dict.fromkeys(record.cache_keys, old.result))
        if not stale:
            if record != old or not self.store.get_files_path(entry.stem).exists():
                self.store.save_student(entry.stem, record, self.store.load_attempt(record.attempt))
            return None
        files = self.store.load_attempt(record.attempt)
        job = Job(entry.student.key, stale, files, record.diagnostics)
        job_id = (record.source, record.files_digest, *stale)
        if job_id != self._last_id:
            self._last_id, self._last_outcome = job_id, None
        if self._last_outcome:
            self._save_student(entry.stem, record, job, self._last_outcome)
            return None
        self._waiting.setdefault(job_id, []).append((entry.stem, record))
        if len(self._waiting[job_id]) > 1:
            return None
        self._jobs[job.key] = job_id, job
        return job

    def save_outcome(self, outcome: Outcome) -> None:
        """Merge the `outcome` of a prepared job into its students' records, and save them."""
        job_id, job = self._jobs.pop(outcome.key)
        for stem, record in self._waiting.pop(job_id):
            self._save_student(stem, record, job, outcome)
        if job_id == self._last_id:
            self._last_outcome = outcome

    def _save_student(self, stem: str, record: StudentRecord, job: Job, outcome: Outcome) -> None:
        if outcome.result is None:
            record.error = outcome.error
            self.error_count += 1
        else:
            for name in job.exercises:
                record.cache_keys[name] = CacheKey(record.files_digest, self.checks[name])
            sources = {name: record.result for name in self.checks if name in record.cache_keys}
            record.result = _merge_results(sources | dict.fromkeys(job.exercises, outcome.result))
            self.max_scores |= record.compute_max_scores()
            self.graded_count += 1
        self.store.save_student(stem, record, job.files)
        publish_result(self.store, stem, outcome.result and record.result)

    def _find_stale(self, old: StudentRecord | None, digest: str) -> list[str]:
        if old is None or self.fresh:
            return self.selected
        keys = {name: CacheKey(digest, self.checks[name]) for name in self.selected}
        stale = [name for name, key in keys.items() if old.cache_keys.get(name) != key]
        # A review reason names no exercise, so only regrading all of them can clear it.
        return self.selected if stale and old.result.attention else stale


def _merge_results(sources: dict[str, Result]) -> Result:
    """Return one result that takes each exercise's checks from its value in `sources`."""
    results = {id(result): result for result in sources.values()}
    grouped = {key: result.group_by_exercise() for key, result in results.items()}
    checks = [c for name, result in sources.items() for c in grouped[id(result)].get(name, ())]
    return Result(
        score=sum_points(check.score for check in checks),
        max_score=sum_points(check.max_score for check in checks),
        checks=checks,
        notes=list(dict.fromkeys(note for r in results.values() for note in r.notes)),
        attention=list(dict.fromkeys(reason for r in results.values() for reason in r.attention)),
    )
