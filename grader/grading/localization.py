"""Adding suspect lines to a result. Only public cases are used, and no score is changed."""

import re
import warnings
from collections.abc import Collection
from typing import NamedTuple

from grader.analysis.dependencies import DependencyGraph
from grader.analysis.programs import is_program_name
from grader.diagnosis.localization.candidates import Candidate, EditScope
from grader.diagnosis.localization.evaluation import Evaluator
from grader.diagnosis.localization.search import RepairSearch
from grader.grading.plan import GradingPlan
from grader.model.result import CheckResult, Result, SuspectLine
from grader.model.submission import Submission
from grader.testing.case_runner import CaseRunner
from grader.testing.collection import Check

_MAX_SUSPECT_LINES = 3
_POSITION = re.compile(r"(.*?), line (\d+): ")
_EXCEPTION_ADVICE = {
    "NameError": "check the names",
    "AttributeError": "check the attribute, and the type of its object",
    "TypeError": "check the types of the values",
}


class _Suspect(NamedTuple):
    location: str
    line: int
    advice: str
    is_alternative: bool = False  # Whether another repair does without it.


def locate_faults(
    plan: GradingPlan,
    checks: list[Check],
    runner: CaseRunner,
    result: Result,
    functions: Collection[str] | None,
) -> None:
    """Set the suspect lines of the checks in `result` that fail through their own function.

    Args:
        plan: The plan that `result` was graded with.
        checks: All checks of that plan.
        runner: Its worker holds the submission of `result`.
        result: The result to complete.
        functions: The functions to search in, or None for all.
    """
    groups: dict[tuple[str, str], list[CheckResult]] = {}
    for check in result.helper_checks + result.checks:
        is_selected = functions is None or check.function in functions
        if is_selected and check.is_root_failure and check.repair is None:
            if not check.hidden and check.exercise in runner.worker.submission.exercises:
                groups.setdefault((check.exercise, check.function), []).append(check)
            else:
                check.repair = ""
    graph = DependencyGraph(runner.worker.submission)
    for (exercise, function), failing in groups.items():
        own = [c for c in checks if (c.exercise, plan.functions[c]) == (exercise, function)]
        # An edit is tried by redefining a name, which has no effect on a program.
        own = [check for check in own if not (check.hidden or is_program_name(function))]
        # A helper with checks of its own passes them, or this function would have `fix_first`.
        owners = plan.get_name_owners(exercise)
        trusted = {name for c, name in plan.functions.items() if owners.get(name) == c.exercise}
        file, suite = graph.submission.exercises[exercise], plan.public_suites[exercise]
        with warnings.catch_warnings(action="ignore"):  # From parsing the student's code.
            scope = EditScope(
                graph, file, function, trusted, "\n".join(suite.get_stubs(exercise).values())
            )
        runner.worker.forget_secrets()
        evaluator = Evaluator(runner, own, suite.recordings, scope)
        try:
            failures = evaluator.select_cases() if scope.statements and own else []
            repairs = RepairSearch(scope, evaluator).find_repairs() if failures else []
        finally:
            runner.worker.patch = None
        for check in failing:
            check.repair = scope.format_diff(repairs[0]) if repairs else ""
            suspects = _list_edited_lines(scope, repairs) or _list_raising_lines(check)
            _set_suspects(check, suspects, graph.submission)


def _list_edited_lines(scope: EditScope, repairs: list[Candidate]) -> list[_Suspect]:
    suspects: dict[tuple[int, int], _Suspect] = {}
    for repair in repairs:
        for index, line, edit in repair.list_changes():
            position = scope.statements[index].location, scope.get_line(index, line)
            suspect = _Suspect(*position, edit.advice, is_alternative=repair is not repairs[0])
            suspects.setdefault((index, line), suspect)
    return list(suspects.values())[:_MAX_SUSPECT_LINES]


def _list_raising_lines(check: CheckResult) -> list[_Suspect]:
    """Return the line that raised, for the exceptions whose cause is seldom on another line."""
    if check.failure and (position := _POSITION.match(check.failure.where)):
        kind, _, message = check.failure.summary.partition(":")
        if kind in _EXCEPTION_ADVICE and "NoneType" not in message:
            return [_Suspect(position[1], int(position[2]), _EXCEPTION_ADVICE[kind])]
    return []


def _set_suspects(check: CheckResult, suspects: list[_Suspect], submission: Submission) -> None:
    check.suspect_lines, check.suspect_advice = [], []
    for location, line, advice, is_alternative in suspects:
        for file, program in submission.programs.items():
            if any(cell.location == location for cell in program.cells):
                cell = location if program.notebook else ""
                check.suspect_lines.append(SuspectLine(file, line, cell))
                prefix = "or " if is_alternative else ""
                check.suspect_advice.append(f"{prefix}{location}, line {line}: {advice}")
                break
