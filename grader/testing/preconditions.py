"""The reasons for which a check fails, whatever the student's code returns."""

from collections.abc import Iterable

from grader.analysis.bans import CONSTRUCTS
from grader.sandbox.client import WorkerClient
from grader.sandbox.errors import CheckAborted, WorkerTerminated


def check_preconditions(
    worker: WorkerClient, exercise: str, bans: list[str], used_names: Iterable[str]
) -> CheckAborted | None:
    """Return an error if `worker` has no work on `exercise`, or `used_names` break `bans`."""
    if exercise not in worker.submission.exercises:
        reason = worker.submission.missing.get(exercise)
        return CheckAborted("error", reason) if reason else CheckAborted("todo", "")
    analysis = worker.analysis
    if isinstance(analysis, WorkerTerminated):
        return CheckAborted("error", "Your code is too large or too deeply nested to be read.")
    for name in used_names:
        violations = analysis.names[name].violations if name in analysis.names else {}
        for ban in bans:
            if ban in violations:
                rule = f"This exercise is to be solved without {ban.lstrip('.')}"
                return CheckAborted("failed", f"{rule}, but {name} uses {violations[ban]}.")
    return None


def check_requirements(
    worker: WorkerClient, requirements: list[str], used_names: Iterable[str]
) -> CheckAborted | None:
    """Return an error for the first of `requirements` that none of `used_names` meets."""
    if not requirements or isinstance(analysis := worker.analysis, WorkerTerminated):
        return None
    names = [name for name in used_names if name in analysis.names]
    for requirement in requirements:
        if not any(requirement in analysis.names[name].met_requirements for name in names):
            rule = f"This exercise is to be solved with {_describe_requirement(requirement)}"
            code = " or ".join(names) or "your code"
            return CheckAborted("failed", f"{rule}, but that is not used in {code}.")
    return None


def _describe_requirement(name: str) -> str:
    if name in CONSTRUCTS:
        return {"loop": "a loop", "comprehension": "a comprehension", "recursion": name}.get(
            name, f"`{name}`"
        )
    return f"a call to {name.lstrip('.')}"
