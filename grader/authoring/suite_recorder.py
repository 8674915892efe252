"""Recording an ordinary test file: its tests, and what they need from the reference solution."""

import contextlib
import copy
import functools
import random
import unittest
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from hypothesis.errors import UnsatisfiedAssumption

from grader.authoring.case_generation import compute_complexity, generate_cases
from grader.authoring.recorder import format_error, get_exchanges, make_recording
from grader.authoring.suite_planning import plan_doctests, plan_test_file
from grader.errors import GraderError
from grader.rpc.codec import PLAIN_CODEC
from grader.sandbox.transport import WorkerTransport
from grader.testing.check_sources import list_conftests, read_check_sources
from grader.testing.collection import get_item_id, get_title
from grader.testing.failures import CaseFailure
from grader.testing.hypothesis_adapter import get_test_body, seed_test
from grader.testing.live_workers import MAX_BYTES, LiveWorkers
from grader.testing.markers import get_bans, get_points, get_requirements, get_timeout, is_partial
from grader.testing.recordings import Case, RecordedTest, Recording, TestFile
from grader.testing.staleness import REFERENCE_SECONDS
from grader.testing.suites.direct import is_direct_item
from grader.testing.suites.file_run import (
    CollectionError,
    FileRun,
    Step,
    SuiteContext,
    replace_body,
)
from grader.util.files import compute_digest

_LEFT_OUT = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)


class _ReferenceFailure(GraderError):
    def __init__(self, label: str, failure: CaseFailure, live_item: str = "") -> None:
        statement = "".join(f"  {line}\n" for line in failure.statement.splitlines())
        reason = format_error(failure.error)
        super().__init__(f"{label} fails with the reference solution:\n{statement}{reason}")
        self.live_item = live_item  # An item that may pass if Hypothesis runs it.


@dataclass
class SuiteRecorder:
    """Records the test files of `exercise`, with hidden tests if `private`, from `seed`."""

    workers: LiveWorkers
    context: SuiteContext
    exercise: str
    seed: str
    private: bool

    def record_file(self, path: Path, cache_key: str) -> dict[str, Recording]:
        """Return a recording of the test file `path` and one of each graded item in it."""
        course, live_items, trust_support = self.workers.course, set[str](), True
        is_seeded = any("seed(" in text for text in read_check_sources(course, path).values())
        while True:
            test_file = plan_test_file(course, self.exercise, path, trust_support=trust_support)
            try:
                return self._record_steps(test_file, cache_key, live_items, is_seeded=is_seeded)
            except _ReferenceFailure as failure:
                if failure.live_item:
                    live_items.add(failure.live_item)
                elif trust_support and test_file != plan_test_file(
                    course, self.exercise, path, trust_support=False
                ):
                    trust_support = False  # The tests and the solution may share its state.
                else:
                    raise

    def record_doctests(self, cache_key: str) -> dict[str, Recording]:
        """Return a recording of all docstrings with examples, and one of each."""
        graded = self.workers.graded_names[self.exercise]
        test_file = plan_doctests(self.workers.course, self.exercise, graded)
        return self._record_steps(test_file, cache_key, set(), is_seeded=True)

    def _record_steps(
        self, test_file: TestFile, key: str, live_items: set[str], *, is_seeded: bool
    ) -> dict[str, Recording]:
        workers, exercise, file_name = self.workers, self.exercise, Path(test_file.path).name
        test_file.has_hidden = self.private
        # Public tests must see the same values in a private run.
        test_file.seed = compute_digest(test_file.path, "" if is_seeded else self.seed)
        workers.load_modules(exercise, REFERENCE_SECONDS, pure=False)
        reference, interface = WorkerTransport(workers.reference), workers.interfaces[exercise]
        run = FileRun(
            self.context, test_file, exercise, interface, workers.student, reference, None
        )
        tests = {test.name: test for test in test_file.tests}
        recordings: dict[str, Recording] = {}
        is_direct = False
        try:
            with run.collect_steps() as steps:
                is_direct = all(step.item and is_direct_item(step.item) for step in steps)
                whole = make_recording(key, run.student, run.student.size, [], [])
                for step, next_step in zip(steps, [*steps[1:], None], strict=False):
                    item_id = test_file.prefix + get_item_id(step.item) if step.item else step.name
                    test = tests.get(step.name) or tests.setdefault(
                        step.name, self._describe_test(step, test_file)
                    )
                    test.item_ids += [item_id] if step.item else []
                    state = _get_random_state()
                    label = (
                        f"{file_name}::{item_id.removeprefix(test_file.prefix)}"
                        if step.item
                        else f"The doctest of {step.name}"
                    )
                    if recording := self._record_step(
                        run, step, next_step, item_id, label, is_live=item_id in live_items
                    ):
                        recording.cache_key, recordings[item_id] = key, recording
                        recording.timeout_seconds = get_timeout(step.item) if step.item else 0
                    test.is_generated |= not is_seeded and state != _get_random_state()
                whole.unequal_pairs = run.student.equality.find_unequal_pairs()
                if forgeries := run.student.equality.find_forgeries(whole.unequal_pairs):
                    raise GraderError(
                        f"In the reference solution, {next(iter(forgeries.values())).reason}"
                    )
        except CollectionError as error:
            if not isinstance(error.failure.error, _LEFT_OUT):
                raise _ReferenceFailure(f"Importing {file_name}", error.failure) from None
            whole = Recording(key, [], [], 0, 0, [], [])
        used = sorted({*whole.names, *(name for r in recordings.values() for name in r.names)})
        if recordings and not (used or run.student.has_requests):
            raise GraderError(
                f"{file_name}::{next(iter(tests))} never uses `student`, and its file uses nothing "
                f"from {exercise}, so every submission would pass it."
            )
        for recording in recordings.values():
            recording.names = recording.names or used or interface.graded[:1] or [exercise]
            whole.setup += [pair for pair in recording.setup if pair not in whole.setup]
        whole.objects = sorted(run.student.objects_seen)
        whole.size = max([whole.size, *(recording.size for recording in recordings.values())])
        course = workers.course
        is_direct &= not list_conftests(course, course.root / test_file.path)
        whole.test_file = copy.replace(test_file, tests=list(tests.values()), is_direct=is_direct)
        return {test_file.path: whole} | recordings

    def _describe_test(self, step: Step, test_file: TestFile) -> RecordedTest:
        course, item = self.workers.course, step.item
        assert item
        is_hidden = course.settings.tests.is_hidden(step.name)
        if is_hidden and not self.private:
            raise GraderError(
                f"course.toml hides {step.name}, but it cannot be removed from {test_file.path}. "
                "Hide the function or class that defines it, or move it to solutions/checks/."
            )
        if item.get_closest_marker("pure"):
            raise GraderError(
                f"{step.name} is marked `pure`, but its file imports the exercise, so its tests "
                "see changes to their arguments. Assert that they are unchanged instead."
            )
        test = RecordedTest(step.name, get_title(item), get_points(item, course, step.name), [])
        test.hidden = is_hidden or item.path.is_relative_to(course.hidden_checks_dir)
        test.bans, test.is_generated = get_bans(item), hasattr(item.obj, "hypothesis")
        test.requirements, test.is_partial = get_requirements(item), is_partial(item)
        return test

    def _record_step(
        self,
        run: FileRun,
        step: Step,
        next_step: Step | None,
        item_id: str,
        label: str,
        *,
        is_live: bool,
    ) -> Recording | None:
        """Return None if the test is skipped or expected to fail, and so is not graded."""
        student, item, cases = run.student, step.item, list[Case]()
        seed = compute_digest(self.seed, item_id)
        is_generated = bool(item and hasattr(item.obj, "hypothesis"))
        if item and is_generated and is_live:
            seed_test(item, seed)
        elif item and is_generated:
            replace_body(item, functools.partial(_record_cases, item, item.obj, run, seed, cases))
        student.names, student.transport = set(), WorkerTransport(self.workers.student)
        self.workers.student.connection.start_check(REFERENCE_SECONDS, MAX_BYTES)
        failure = run.run_step(step, next_step, item_id)
        if failure and not self.workers.student.is_ready:
            raise _ReferenceFailure(label, failure)
        if (item and _is_expected_to_fail(item)) or (
            failure and isinstance(failure.error, _LEFT_OUT)
        ):
            return None
        if failure:
            raise _ReferenceFailure(label, failure, item_id if is_generated and not is_live else "")
        setup = [] if is_live else get_exchanges(run.reference)
        recording = make_recording("", student, student.size, setup, cases or [Case(b"", [])])
        recording.objects, recording.seed = [], seed if is_live else ""
        if is_live and run.reference.calls:
            raise GraderError(f"{label} uses `reference`, so it must draw only plain data.")
        return recording


def _record_cases(
    item: pytest.Function,
    test: Callable[..., Any],
    run: FileRun,
    seed: str,
    cases: list[Case],
    fixtures: dict[str, Any],
) -> None:
    item.obj, inputs = test, set[bytes]()
    generate_cases(item, fixtures, seed, inputs.add)
    setup, max_size = run.reference.calls, 0
    for case in sorted(inputs, key=compute_complexity):
        run.student.calls, run.student.size = [], 0
        run.reference.start_case()
        with contextlib.suppress(UnsatisfiedAssumption):
            get_test_body(item)(**fixtures, **PLAIN_CODEC.decode(case))
            cases.append(Case(case, get_exchanges(run.reference)))
        max_size = max(max_size, run.student.size)
    run.reference.calls, run.student.size = setup, max_size
    if 2 * len(cases) < len(inputs):
        raise UnsatisfiedAssumption  # Hypothesis must run the test, to find enough valid inputs.


def _is_expected_to_fail(item: pytest.Function) -> bool:
    conditions = (
        mark.args or [mark.kwargs.get("condition", True)] for mark in item.iter_markers("xfail")
    )
    return any(map(any, conditions))


def _get_random_state() -> tuple[Any, ...]:
    numpy_state: Any = np.random.get_state()
    return random.getstate(), numpy_state[1].tobytes(), numpy_state[2]
