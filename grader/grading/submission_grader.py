"""Running the checks on one submission, and turning their failures into a result."""

import re
from collections.abc import Sequence

from grader.analysis.programs import is_program_name
from grader.diagnosis import common_errors, generic, known_mistakes
from grader.diagnosis.failure_messages import explain_failure
from grader.grading import figures, redaction
from grader.grading.early_evidence import Evidence, collect_early_evidence
from grader.grading.plan import GradingPlan
from grader.model.result import CheckResult, Failure, sum_points
from grader.rpc.protocol import LoadFailure
from grader.sandbox.errors import CheckAborted, WorkerTerminated
from grader.testing.case_runner import CaseRunner
from grader.testing.collection import Check
from grader.testing.failures import CaseFailure, PartialCredit
from grader.testing.output import TextMismatch
from grader.testing.preconditions import check_preconditions, check_requirements
from grader.util.text import truncate

_MISSING_MODULE = re.compile(r"ModuleNotFoundError: No module named '([\w.]+)'")
_MISSING_FILE = re.compile(r"FileNotFoundError: (?:\[Errno 2\] No such file or directory: )?(.*)")
_DENIED = "The sandbox denied an operation of {}{}. It may work on the student's own machine."
_NOT_INSTALLED = "The work needs the module {}, which is neither installed here nor handed in."
_FAILED_HERE = "{} depends on a top-level statement that failed here: {}"
_TIMED_OUT = (
    "{} may depend on a top-level statement that did not finish: {}. To wait longer, raise "
    "`limits.load_timeout_seconds` in course.toml."
)


class SubmissionGrader:
    """Grades the submission of `runner` according to `plan`."""

    def __init__(self, plan: GradingPlan, runner: CaseRunner) -> None:
        self._plan = plan
        self._runner = runner
        self._worker = runner.worker
        self._submission = runner.worker.submission
        self._denials: dict[Check, str] = {}
        self._early_evidence: dict[Check, Evidence] = {}
        self._passed_counts: dict[Check, int] = {}  # Of the failed checks with partial points.
        self._unmet_requirements: dict[Check, str] = {}
        self._shown_requests: dict[Check, list[bytes]] = {}  # Of the public case that failed.
        self._review_reasons: dict[str, str] = {}  # By cause, so that each is given once.

    @property
    def review_reasons(self) -> list[str]:
        """Why a failure may be due to this machine or its limits rather than to the work."""
        return list(self._review_reasons.values())

    def run_checks(self, checks: list[Check], helpers: Sequence[Check] = ()) -> list[CheckResult]:
        """Return the results of `checks`, then of those `helpers` that a failure may be due to."""
        # Public checks run first, so that they can share the worker with the private ones.
        pending, found = sorted(checks, key=self._plan.is_private), {}
        first_private = next(filter(self._plan.is_private, pending), None)
        for check in pending:
            if check is first_private:
                self._collect_early_evidence(pending)
            found[check] = self.find_failure(check)
            if check.is_partial and (failure := found[check]):
                self._passed_counts[check] = self._count_passed_items(check, failure)
            if found[check] and helpers:
                used = self._find_used_names(check)
                pending += [
                    c for c in helpers if self._plan.functions[c] in used and c not in pending
                ]
        checks = checks + [check for check in helpers if check in found]
        failures = {check: failure for check in checks if (failure := found[check])}
        results = {check: self._make_result(check, failures.get(check)) for check in checks}
        self._match_known_mistakes({c: f for c, f in failures.items() if f.item}, results)
        self._find_failing_helpers(results)
        for check, failure in failures.items():
            self._explain_failure(check, failure, results[check])
        self._add_figures(results)
        return list(results.values())

    def _collect_early_evidence(self, checks: list[Check]) -> None:
        plan, worker = self._plan, self._worker
        recordings = {
            check: plan.public_suites[check.exercise].recordings
            for check in checks
            if check.items and check.is_generated and not check.hidden
            if not check_preconditions(worker, check.exercise, check.bans, plan.used_names[check])
        }
        known = {(e, s.function) for e, suite in plan.suites.items() for s in suite.signatures}
        hinted = {check for check in recordings if (check.exercise, plan.functions[check]) in known}
        self._early_evidence = collect_early_evidence(self._runner, recordings, hinted)

    def _add_figures(self, results: dict[Check, CheckResult]) -> None:
        """Add figures to the failed `results` that draw, or else to one result of each function."""
        shown: set[tuple[str, str]] = set()
        for check, result in sorted(results.items(), key=lambda pair: pair[1].status == "passed"):
            recording = self._plan.public_suites[check.exercise].recordings.get(check.item_ids[-1])
            if check.hidden or not recording:
                continue
            key, requests = (check.exercise, result.function), self._shown_requests.get(check, [])
            if result.status == "passed" and key not in shown:
                requests = figures.find_recorded_requests(recording)
            if figures.draws_figures(requests):
                seconds = recording.get_time_limit(self._worker.limits.seconds)
                result.figures = figures.render_figures(self._worker, key[0], requests, seconds)
                shown.add(key)

    def find_failure(self, check: Check) -> CaseFailure | None:
        """Return the first case of `check` that fails."""
        if error := check_preconditions(
            self._worker, check.exercise, check.bans, self._plan.used_names[check]
        ):
            return CaseFailure("", 0, error, [])
        self._worker.saw_secrets |= self._plan.is_private(check)
        failure = self._runner.find_first_failure(check, self._plan.get_suite(check).recordings)
        self._denials[check] = (failure and failure.denial) or self._worker.denial
        suspects = self._find_suspects(check, failure) if failure else []
        has_timeout = any(suspect.kind == "timeout" for suspect in suspects)
        if has_timeout and self._worker.extend_load_limit(check.exercise):
            self._early_evidence.clear()
            return self.find_failure(check)
        names = self._plan.used_names[check]
        if error := check_requirements(self._worker, check.requirements, names):
            self._unmet_requirements[check] = error.reason
            return failure or CaseFailure("", 0, error, [])
        return failure

    def _count_passed_items(self, check: Check, failure: CaseFailure) -> int:
        """Return how many items of `check` pass, given its first `failure`."""
        if failure.item not in check.item_ids or check in self._unmet_requirements:
            return 0
        recordings, index = (
            self._plan.get_suite(check).recordings,
            check.item_ids.index(failure.item),
        )
        return index + sum(
            not self._runner.find_failures(check, i, recordings, range(len(recordings[i].cases)), 1)
            for i in check.item_ids[index + 1 :]
        )

    def _find_suspects(self, check: Check, failure: CaseFailure) -> list[LoadFailure]:
        """Return the incomplete top-level statements on which `failure` could depend."""
        names = {name for name in self._plan.used_names[check] if not is_program_name(name)}
        if not names:
            return []
        is_unknown = not names <= self._plan.exercise_by_name.keys()
        return [
            suspect
            for suspect in self._worker.get_load_failures(check.exercise)
            if failure.status != "todo"
            if names.intersection(suspect.affected_names)
            or (suspect.kind == "timeout" and (is_unknown or isinstance(failure.error, OSError)))
        ]

    def _make_result(self, check: Check, failure: CaseFailure | None) -> CheckResult:
        share = self._passed_counts.get(check, 0) / len(check.item_ids)
        if failure and isinstance(failure.error, PartialCredit):
            share = failure.error.fraction
        return CheckResult(
            exercise=check.exercise,
            name=check.name,
            status=failure.status if failure else "passed",
            score=sum_points([share * check.points]) if failure else check.points,
            max_score=check.points,
            title=check.title,
            function=self._plan.functions[check],
            hidden=check.hidden,
        )

    def _match_known_mistakes(
        self, failures: dict[Check, CaseFailure], results: dict[Check, CheckResult]
    ) -> None:
        by_function: dict[tuple[str, str], dict[Check, CaseFailure]] = {}
        for check, failure in failures.items():
            by_function.setdefault((check.exercise, results[check].function), {})[check] = failure
        for (_, function), group in by_function.items():
            suite = self._plan.get_suite(next(iter(group)))
            if known := known_mistakes.match_known_mistake(self._runner, suite, function, group):
                for check in group:
                    results[check].mistake, results[check].diagnosis = known.name, known.hint

    def _find_used_names(self, check: Check) -> set[str]:
        """Return the graded names that `check` uses, directly or through the student's code."""
        names = self._plan.used_names[check]
        return set(names).union(*(self._list_callees(check, name) for name in names))

    def _list_callees(self, check: Check, name: str) -> list[str]:
        if check.exercise not in self._submission.exercises:
            return []
        analysis = self._worker.analysis
        analyzed = {} if isinstance(analysis, WorkerTerminated) else analysis.names
        return analyzed[name].uses if name in analyzed else []

    def _find_failing_helpers(self, results: dict[Check, CheckResult]) -> None:
        failed = [result for result in results.values() if result.status != "passed"]
        order = list(self._plan.exercise_by_name)
        for check, result in results.items():
            if result.status == "passed" or check.exercise not in self._submission.exercises:
                continue
            owners = self._plan.get_name_owners(check.exercise)
            failing = {r.function for r in failed if owners.get(r.function) == r.exercise}
            helpers = [
                name
                for name in self._find_used_names(check) & failing - {result.function}
                # Of two functions that call each other, neither comes first.
                if name in order and result.function not in self._list_callees(check, name)
            ]
            result.fix_first = min(helpers, key=order.index, default=None)
            if result.fix_first:  # The helper may cause what looks like a mistake here.
                result.mistake = result.diagnosis = None

    def _explain_failure(self, check: Check, failure: CaseFailure, result: CheckResult) -> None:
        def explain(failure: CaseFailure) -> Failure:
            return explain_failure(failure, self._submission, result.exercise, result.function)

        def run_public_cases() -> CaseFailure | None:
            if early:
                return early.failure
            self._worker.forget_secrets()
            return self._runner.find_first_failure(check, public_recordings)

        public_recordings = self._plan.public_suites[check.exercise].recordings
        is_private = self._plan.is_private(check) and bool(failure.item)
        early = None if self._denials.get(check) else self._early_evidence.get(check)
        if not self._submission.read_error:
            result.behaviour = known_mistakes.hash_behaviour(failure)
        if isinstance(failure.error, CheckAborted) and failure.status == "todo":
            name = redaction.redact_function_name(
                failure.error.reason, self._plan.exercise_by_name, is_private=is_private
            )
            result.unwritten = name or result.function
            exercise = self._plan.get_name_owners(check.exercise).get(
                name.partition(".")[0], check.exercise
            )
            suite = self._plan.public_suites.get(exercise)
            result.failure, result.diagnosis = common_errors.describe_blank(
                self._submission, exercise, result.unwritten, suite.stub if suite else ""
            )
            result.message = result.failure.summary
            return
        shown: CaseFailure | None = failure
        if is_private:
            result.private_failure = explain(failure)
            shown = redaction.find_public_failure(check, failure, run_public_cases)
        result.failure = (
            explain(shown) if shown else redaction.describe_private_failure(check, failure)
        )
        if failure.item and failure.status == "failed" and check in self._unmet_requirements:
            result.failure.summary += f"\n{self._unmet_requirements[check]}"
        if passed_count := self._passed_counts.get(check):
            counts = f"{passed_count} of {len(check.item_ids)}"
            result.failure.summary += f"\n{counts} cases pass, and earn their share of the points."
        result.message = result.failure.format_text()
        if shown and shown.status == "failed":
            self._shown_requests[check] = [call.request for call in shown.calls]
        if failure.item:
            self._add_review_reason(check, failure, result, is_redacted=not shown)
        if failure.item and not (result.diagnosis or result.fix_first):
            if check not in self._plan.notebook_checks:
                result.diagnosis = common_errors.explain_source(
                    self._submission, result.exercise, result.function
                )
            result.diagnosis = result.diagnosis or common_errors.explain_exception(result.failure)
        if shown and isinstance(shown.error, TextMismatch) and not result.fix_first:
            result.diagnosis = result.diagnosis or shown.error.advice
        elif early and early.is_diagnosed and shown is early.failure and not result.fix_first:
            result.diagnosis = result.diagnosis or early.diagnosis
        elif shown and shown.item and not (result.diagnosis or result.fix_first):
            self._worker.forget_secrets()
            result.diagnosis = generic.diagnose_failure(
                self._runner, check, public_recordings, shown
            )

    def _add_review_reason(
        self, check: Check, failure: CaseFailure, result: CheckResult, *, is_redacted: bool
    ) -> None:
        def add(cause: str, reason: str) -> None:
            self._review_reasons.setdefault(cause, truncate(reason, 600))

        evidence = result.private_failure if is_redacted else result.failure
        summary, suspects = (
            evidence.summary if evidence else "",
            self._find_suspects(check, failure),
        )
        if denial := self._denials[check]:
            if self._plan.is_private(check):  # Only the public replay may be quoted.
                denial = "" if is_redacted else self._worker.denial
            detail = redaction.redact_detail(denial, is_private=not denial)
            add("denial", _DENIED.format(result.function, detail))
        elif (missing := _MISSING_MODULE.search(summary)) and not is_redacted:
            add(
                missing[1],
                _NOT_INSTALLED.format(missing[1]),
            )
        elif suspects:
            template = _TIMED_OUT if suspects[0].kind == "timeout" else _FAILED_HERE
            add(suspects[0].message, template.format(result.function, suspects[0].message))
        elif missing := missing or _MISSING_FILE.search(summary):
            detail = redaction.redact_detail(missing[1], is_private=is_redacted)
            add("file", f"{result.function} needs a file or module that was not handed in{detail}.")
