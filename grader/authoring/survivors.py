"""Running the mutants of a reference, and finding inputs that kill the surviving ones."""

import contextlib
import json
import time
from collections.abc import Iterator
from typing import Any

import pytest
from hypothesis import Phase
from hypothesis.errors import UnsatisfiedAssumption
from msgspec import Struct

from grader.authoring.case_generation import generate_cases
from grader.authoring.mutants import Mutant
from grader.errors import GraderError
from grader.grading.judge import Judge, suppress_output
from grader.grading.submission_grader import SubmissionGrader
from grader.model.course import Course, read_toml
from grader.model.submission import Submission
from grader.rpc.codec import PLAIN_CODEC
from grader.testing.collection import Check
from grader.testing.failures import CHECK_ERRORS
from grader.testing.hypothesis_adapter import get_test_body
from grader.testing.live_workers import LiveWorkers
from grader.testing.tolerance import AnswerScales
from grader.util.formatting import format_exact

_SEARCH_CASES = 2000
_GENERATION_SECONDS = 1  # Of CPU time, for the checks of one function.
_SEARCH_SECONDS = 4  # For running the cases on one survivor, and again for shrinking one.


class EquivalentMutant(Struct, frozen=True, forbid_unknown_fields=True):
    """An entry of equivalent.toml: a mutant that is as correct as the reference."""

    function: str
    original: str
    mutant: str
    reason: str

    def matches(self, mutant: Mutant) -> bool:
        """Return whether this entry describes `mutant`."""
        marked = (self.function, self.original, self.mutant)
        return marked == (mutant.function, mutant.original, mutant.changed)


class _SearchTimeout(BaseException):
    pass


def load_equivalents(course: Course, exercise: str) -> list[EquivalentMutant]:
    """Return the entries for `exercise` in the equivalent.toml of `course`."""
    path = course.solutions_dir / "equivalent.toml"
    table = read_toml(path, dict[str, list[EquivalentMutant]]) if path.exists() else {}
    entries = table.get(exercise, [])
    for entry in entries:
        if not entry.reason.strip():
            raise GraderError(f"{path}: give a reason for `{entry.mutant}`.")
    return entries


def format_equivalent(exercise: str, mutant: Mutant) -> str:
    """Return the TOML that marks `mutant` of `exercise` as equivalent."""
    fields = {"function": mutant.function, "original": mutant.original, "mutant": mutant.changed}
    pairs = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items()]
    return "\n".join([f"[[{exercise}]]", *pairs, 'reason = ""'])


def passes_all_checks(judge: Judge, submission: Submission, function: str) -> bool:
    """Return whether `submission` passes every check of `judge`, starting with `function`."""
    worker = judge.create_worker(submission, judge.checks)
    with suppress_output(), contextlib.closing(worker):
        submission_grader = SubmissionGrader(judge.plan, judge.create_runner(worker))
        return not any(map(submission_grader.find_failure, _sort_checks(judge, function)))


class InputSearch:
    """Searches the strategies of the checks of `judge`, which run live in `workers`."""

    def __init__(self, judge: Judge, workers: LiveWorkers) -> None:
        self._judge, self._workers = judge, workers
        self._cases: dict[pytest.Function, list[bytes]] = {}  # Shared by all mutants.
        self.has_strategies = any(check.is_generated and check.items for check in judge.checks)

    def find_input(self, mutant: Submission, function: str) -> str | None:
        """Return advice with a minimal input that kills `mutant`, a change to `function`."""
        judge, workers = self._judge, self._workers
        checks = [check for check in _sort_checks(judge, function) if check.is_generated]
        # Any check may reach a private helper.
        if function in judge.graded_names[judge.exercises[0]]:
            checks = [check for check in checks if function in judge.plan.used_names[check]]
        items = [(check, item) for check in checks for item in check.items]
        workers.set_submission(mutant)
        for check, item in items:
            with suppress_output():
                if not self._fails_any_case(item, _GENERATION_SECONDS / len(items)):
                    continue
                if (case := _find_failing_case(judge, workers, item, _SEARCH_SECONDS)) is None:
                    continue
                workers.set_submission(workers.solutions)
                if _fails_case(judge, workers, item, get_test_body(item), case):
                    return f"The reference itself fails {check.label} on {_format_arguments(case)}."
            return (
                f"This input kills it. Add it above {check.label}, then run `grader build`:\n"
                f"    @example({_format_arguments(case)})"
            )
        return None

    def _fails_any_case(self, item: pytest.Function, generation_seconds: float) -> bool:
        try:
            with (
                AnswerScales("unknown").activate(),
                _set_up_fixtures(self._judge, self._workers, item) as fixtures,
            ):
                if item not in self._cases:
                    self._cases[item] = _generate_until(item, fixtures, generation_seconds)
                deadline, body = time.process_time() + _SEARCH_SECONDS, get_test_body(item)
                for case in self._cases[item]:
                    with contextlib.suppress(UnsatisfiedAssumption):
                        body(**fixtures, **PLAIN_CODEC.decode(case))
                    if time.process_time() > deadline:
                        break
        except CHECK_ERRORS:
            return True
        return False


def _generate_until(item: pytest.Function, fixtures: dict[str, Any], seconds: float) -> list[bytes]:
    cases: dict[bytes, None] = {}
    deadline = time.process_time() + seconds

    def visit(case: bytes) -> None:
        cases[case] = None
        if time.process_time() > deadline:
            raise _SearchTimeout

    with contextlib.suppress(_SearchTimeout):
        generate_cases(
            item, fixtures, "search", visit, max_examples=_SEARCH_CASES, phases=[Phase.generate]
        )
    return list(cases)


def _sort_checks(judge: Judge, function: str) -> list[Check]:
    return sorted(judge.checks, key=lambda check: judge.plan.functions[check] != function)


def _format_arguments(case: bytes) -> str:
    arguments = PLAIN_CODEC.decode(case)
    return ", ".join(f"{name}={format_exact(value, 10**4)}" for name, value in arguments.items())


@contextlib.contextmanager
def _set_up_fixtures(
    judge: Judge, workers: LiveWorkers, item: pytest.Function
) -> Iterator[dict[str, Any]]:
    clients = workers.open_clients(item, judge.course.settings.limits.seconds)
    with judge.collection.set_up_fixtures(item, *clients) as fixtures:
        yield fixtures


def _fails_case(
    judge: Judge, workers: LiveWorkers, item: pytest.Function, body: Any, case: bytes
) -> bool:
    try:
        # One case does not give the check's scale, so only a definite mismatch counts.
        with AnswerScales("unknown").activate(), _set_up_fixtures(judge, workers, item) as fixtures:
            body(**fixtures, **PLAIN_CODEC.decode(case))
    except UnsatisfiedAssumption:
        raise
    except CHECK_ERRORS:
        return True
    return False


def _find_failing_case(
    judge: Judge, workers: LiveWorkers, item: pytest.Function, timeout_seconds: float
) -> bytes | None:
    failing_cases: list[bytes] = []
    deadline, body = time.process_time() + timeout_seconds, get_test_body(item)

    def visit(case: bytes) -> None:
        if time.process_time() > deadline + _SEARCH_SECONDS * bool(failing_cases):
            raise _SearchTimeout
        if _fails_case(judge, workers, item, body, case):
            failing_cases.append(case)
            raise AssertionError

    with _set_up_fixtures(judge, workers, item) as fixtures:
        pass
    with contextlib.suppress(Exception, _SearchTimeout):
        phases = [Phase.generate, Phase.shrink]
        generate_cases(item, fixtures, "search", visit, max_examples=_SEARCH_CASES, phases=phases)
    return failing_cases[-1] if failing_cases else None
