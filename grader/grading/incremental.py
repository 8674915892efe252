"""A warm judge that grades a function again only if a file that it can import has changed."""

import contextlib
import copy
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from grader.analysis.dependencies import DependencyGraph
from grader.analysis.statements import Statement
from grader.grading.judge import Judge
from grader.model.course import Course
from grader.model.result import CheckResult, Result, sum_points
from grader.model.submission import Submission
from grader.sandbox.client import SlowStatements, WorkerClient
from grader.testing.collection import Check


class Target(NamedTuple):
    """A graded name, which stands for all the checks that are about it."""

    exercise: str
    function: str


class Verdict(NamedTuple):
    """The results of one target's checks."""

    key: Submission  # Everything that they depend on.
    checks: list[CheckResult]
    batch: Result  # The result of all targets that were graded with it.

    @property
    def passed(self) -> bool:
        return all(check.status == "passed" for check in self.checks)


class SubmissionVersion:
    """One version of a student's work."""

    def __init__(self, submission: Submission) -> None:
        self.submission = submission
        self.graph = DependencyGraph(submission)

    def get_cache_key(self, exercise: str) -> Submission:
        """Return the submission without the graded files that `exercise` does not name."""
        submission = self.submission
        graded = set(submission.exercises.values())
        files = [file for file in submission.programs if file not in graded]
        files += [submission.exercises[exercise]] if exercise in submission.exercises else []
        for file in files:
            files += sorted(self._named_files[file].difference(files))
        data = {file: content for file, content in submission.files.items() if file not in graded}
        programs = {file: submission.programs[file] for file in files}
        return copy.replace(submission, programs=programs, files=data)

    def find_dependencies(self, target: Target) -> list[Statement]:
        """Return the statements that the function of `target` appears to depend on."""
        file = self.submission.exercises.get(target.exercise)
        return self.graph.find_dependencies(file, [target.function]) if file else []

    def get_source(self, target: Target) -> tuple[str, ...]:
        """Return the text of the dependencies of `target`, to tell whether it was edited."""
        return tuple(statement.text for statement in self.find_dependencies(target))

    @cached_property
    def _named_files(self) -> dict[str, set[str]]:
        exercises, named = self.submission.exercises, {}
        for file, program in self.submission.programs.items():
            words = set(re.findall(r"\w+", " ".join(cell.text for cell in program.cells)))
            named[file] = {f for e, f in exercises.items() if words & {e, PurePosixPath(f).stem}}
        return named


class IncrementalGrader:
    """Grades successive versions of one student's work on `course`."""

    def __init__(self, course: Course) -> None:
        self.course = Course(course.root)  # A course caches its settings and exercises.
        self.judge = Judge(self.course)
        self.slow_statements: SlowStatements = {}
        self.checks_by_target: dict[Target, list[Check]] = {}
        self.poll: Callable[[], None] | None = None  # Called often. It may raise, to cancel.
        self._verdicts: dict[Target, Verdict] = {}
        for check in self.judge.checks:
            target = Target(check.exercise, self.judge.plan.functions[check])
            self.checks_by_target.setdefault(target, []).append(check)

    def close(self) -> None:
        """Close the judge."""
        self.judge.close()

    def select_targets(self, names: Sequence[str]) -> list[Target]:
        """Return the targets that `grader run` would grade for `names`."""
        selected = set(self.judge.select_checks(names))
        return [target for target, checks in self.checks_by_target.items() if checks[0] in selected]

    def grade(
        self,
        version: SubmissionVersion,
        targets: Iterable[Target],
        worker: WorkerClient | None = None,
    ) -> dict[Target, Verdict]:
        """Return the verdicts on `targets`. `worker`, if given, already holds `version`."""
        keys = {name: version.get_cache_key(name) for name in self.judge.exercises}
        known = {t: v for t, v in self._verdicts.items() if v.key == keys[t.exercise]}
        targets = list(targets)
        pending = [target for target in targets if target not in known]
        passing = {target.function for target, verdict in known.items() if verdict.passed}
        if pending:
            selected = {check for target in pending for check in self.checks_by_target[target]}
            checks = [check for check in self.judge.checks if check in selected]
            helpers = [c for c in self.judge.checks if self.judge.plan.functions[c] not in passing]
            with self._open_worker(version, worker) as opened:
                batch = self.judge.run_checks(opened, checks, helpers)
            for target in pending:
                own = [
                    check for check in batch.checks if (check.exercise, check.function) == target
                ]
                self._verdicts[target] = Verdict(keys[target.exercise], own, batch)
        return {target: self._verdicts[target] for target in targets}

    def locate_faults(
        self,
        version: SubmissionVersion,
        result: Result,
        functions: Collection[str] | None = None,
        worker: WorkerClient | None = None,
    ) -> None:
        """Set the suspect lines in `result` on `version`, for `functions` (default: all)."""
        with self._open_worker(version, worker) as opened:
            self.judge.locate_faults(opened, result, functions)

    @contextlib.contextmanager
    def _open_worker(
        self, version: SubmissionVersion, worker: WorkerClient | None
    ) -> Iterator[WorkerClient]:
        with contextlib.ExitStack() as stack:
            if worker is None:
                worker = self.judge.create_worker(
                    version.submission, self.judge.checks, None, self.slow_statements
                )
                stack.callback(worker.close)
            worker.poll, worker.endless_loops = self.poll, set()
            yield worker

    def combine_verdicts(self, verdicts: dict[Target, Verdict]) -> Result:
        """Return `verdicts` as one result, in the order of `grader run`."""
        found = {(c.exercise, c.name): c for verdict in verdicts.values() for c in verdict.checks}
        keys = ((check.exercise, check.name) for check in self.judge.checks)
        checks = [found[key] for key in keys if key in found]
        suites, batches = self.judge.plan.suites, [verdict.batch for verdict in verdicts.values()]
        helpers = {(c.exercise, c.name): c for batch in batches for c in batch.helper_checks}
        needed = {check.fix_first for check in checks}
        return Result(
            helper_checks=[
                c for k, c in helpers.items() if k not in found and c.function in needed
            ],
            score=sum_points(check.score for check in checks),
            max_score=sum_points(check.max_score for check in checks),
            checks=checks,
            hidden_points=sum_points(
                suites[e].hidden_points for e in {t.exercise for t in verdicts}
            ),
            notes=list(dict.fromkeys(note for batch in batches for note in batch.notes)),
            attention=list(
                dict.fromkeys(reason for batch in batches for reason in batch.attention)
            ),
        )
