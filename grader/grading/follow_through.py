"""Follow-through credit: a wrong helper costs its own points, and not those of its callers.

A failed check is run again with the helper answered by the reference, in its own worker. This
comes after all other work on the submission, and nothing that the second run returns is shown.
"""

import builtins
from collections.abc import Callable
from typing import Any

from grader.analysis.dependencies import DependencyGraph
from grader.analysis.interface import Interface
from grader.grading.plan import GradingPlan
from grader.model.result import CheckResult, sum_points
from grader.rpc.codec import PLAIN_CODEC, NotPlainDataError
from grader.rpc.protocol import HelperCall, HelperReply
from grader.sandbox.client import WorkerClient
from grader.sandbox.errors import CheckAborted, RemoteError, WorkerTerminated
from grader.sandbox.module_proxy import observe
from grader.sandbox.rpc_client import RpcClient
from grader.sandbox.transport import WorkerTransport
from grader.testing.case_runner import CaseRunner
from grader.testing.collection import Check
from grader.testing.preconditions import check_preconditions, check_requirements
from grader.util.text import format_count

_MAX_REPLY_BYTES = 2**24


class FollowThrough:
    """Retries checks of `plan` on `worker`. The reference gets `seconds` for each helper call."""

    def __init__(
        self,
        plan: GradingPlan,
        interfaces: dict[str, Interface],
        create_runner: Callable[[], CaseRunner],
        worker: WorkerClient,
        get_reference: Callable[[Check], WorkerClient],
        seconds: float,
    ) -> None:
        self._plan, self._interfaces, self._seconds = plan, interfaces, seconds
        self._create_runner, self._worker = create_runner, worker
        self._get_reference = get_reference
        self._runners: dict[object, CaseRunner] = {}
        self._client: tuple[str, RpcClient] | None = None  # With the exercise that it has loaded.

    def award_credit(self, results: dict[Check, CheckResult]) -> list[str]:
        """Give full points to those of `results` that pass on a retry, and return notes on them."""
        for check, result in results.items():
            # A helper that has itself been recovered is right, and so is not replaced.
            failing = {(r.exercise, r.function) for r in results.values() if r.status != "passed"}
            helpers = self._select_helpers(check, failing) if result.status != "passed" else []
            if helpers and self._retry_check(check, helpers):
                result.status, result.score, result.follow_through = "passed", check.points, helpers
                result.failure = result.private_failure = result.behaviour = result.unwritten = None
                result.fix_first = result.diagnosis = result.mistake = None
                result.message = ""
        groups: dict[str, list[CheckResult]] = {}
        for result in filter(lambda result: result.follow_through, results.values()):
            groups.setdefault(", ".join(result.follow_through), []).append(result)
        return [
            f"Follow-through credit: {_format_points(checks)} earned with the course's {helpers} "
            "in place of yours."
            for helpers, checks in groups.items()
        ]

    def _select_helpers(self, check: Check, failing: set[tuple[str, str]]) -> list[str]:
        plan, worker = self._plan, self._worker
        function, owners = plan.functions[check], plan.get_name_owners(check.exercise)
        order = [n for e, names in plan.graded_names.items() for n in names if owners[n] == e]
        if check.exercise not in worker.submission.exercises or function not in order:
            return []
        if isinstance(worker.analysis, WorkerTerminated) or function not in worker.analysis.names:
            return []
        helpers = []
        # A name that the check itself calls is under test, so it is never replaced.
        for name in set(worker.analysis.names[function].uses) - set(plan.used_names[check]):
            # Another exercise may be graded in another run, so its verdicts are not used.
            is_suspect = (owners[name], name) in failing or owners[name] != check.exercise
            # Otherwise a helper could earn its points by calling the reference of its caller.
            if is_suspect and (
                order.index(name) < order.index(function) or self._is_used(check, name)
            ):
                helpers.append(name)
        return sorted(helpers, key=order.index)

    def _is_used(self, check: Check, helper: str) -> bool:
        """Return whether the reference of the function of `check` uses `helper`."""
        graph = DependencyGraph(self._get_reference(check).submission)
        file = graph.submission.exercises[check.exercise]
        statements = graph.find_dependencies(file, [self._plan.functions[check]])
        return any(helper in statement.bound_names for statement in statements)

    def _retry_check(self, check: Check, helpers: list[str]) -> bool:
        plan, worker = self._plan, self._worker
        if check_preconditions(worker, check.exercise, check.bans, plan.used_names[check]):
            return False
        if check_requirements(worker, check.requirements, plan.used_names[check]):
            return False
        files, self._client = worker.submission.exercises, None
        worker.saw_secrets = True
        worker.answer_helper = lambda call: self._answer_call(check, helpers, call)
        worker.substitutes = [
            (files.get(exercise, ""), name, name not in self._interfaces[exercise].variables)
            for name in helpers
            for exercise in [plan.get_name_owners(check.exercise)[name]]
        ]
        try:
            # A runner keeps the verdicts of a test file, which hold for one set of helpers.
            if (key := tuple(worker.substitutes)) not in self._runners:
                self._runners[key] = self._create_runner()
            return not self._runners[key].find_first_failure(
                check, plan.get_suite(check).recordings
            )
        finally:
            worker.substitutes, worker.answer_helper = [], None

    def _answer_call(self, check: Check, helpers: list[str], call: HelperCall) -> HelperReply:
        """Answer `call`, which comes from the student's process and may be anything."""
        try:
            if call.name not in helpers:
                raise NotPlainDataError
            arguments, keywords = map(PLAIN_CODEC.unpack, (call.arguments, call.keywords))
            subject = getattr(self._open_reference(check, call.name), call.name)
            if arguments is None:
                return HelperReply(PLAIN_CODEC.pack(subject))
            value, arguments, output = observe(subject, *arguments, **keywords)
            return HelperReply(PLAIN_CODEC.pack(value), PLAIN_CODEC.pack(arguments), output)
        except (Exception, SystemExit, CheckAborted) as error:
            if isinstance(error, RemoteError):
                names = (name for name in error.raised.types if name in vars(builtins))
                return HelperReply(exception=next(names, "Exception"))
            raise WorkerTerminated(
                "error", "made a call that the reference cannot answer"
            ) from None

    def _open_reference(self, check: Check, name: str) -> Any:
        exercise = self._plan.get_name_owners(check.exercise)[name]
        reference = self._get_reference(check)
        if not (self._client and self._client[0] == exercise and reference.is_ready):
            reference.start_check(
                exercise, pure=False, seconds=self._seconds, max_bytes=_MAX_REPLY_BYTES
            )
            self._client = (
                exercise,
                RpcClient(self._interfaces[exercise], WorkerTransport(reference)),
            )
        self._client[1].start_case()
        return self._client[1].module


def describe_recoverable_points(plan: GradingPlan, results: dict[Check, CheckResult]) -> list[str]:
    """Return a note for each failing helper on the points of `results` that depend on it."""
    groups: dict[str, list[CheckResult]] = {}
    for check, result in results.items():
        if result.fix_first and result.fix_first not in plan.used_names[check]:
            groups.setdefault(result.fix_first, []).append(result)
    return [
        f"Follow-through credit: {_format_points(checks)} may be recovered when your work is "
        f"graded, by retrying with the course's {helper}. {helper} still loses its own points."
        for helper, checks in groups.items()
    ]


def _format_points(results: list[CheckResult]) -> str:
    points = format_count(sum_points(result.max_score for result in results), "point")
    return f"{points} for {', '.join(dict.fromkeys(result.function for result in results))}"
