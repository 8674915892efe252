"""Resolving the names after `grader run`, without importing pytest."""

import warnings
from collections.abc import Sequence
from pathlib import PurePath

from grader.analysis.dependencies import DependencyGraph
from grader.model.course import make_unknown_name_error
from grader.model.submission import Submission


def resolve_selection(
    names: Sequence[str], graded_names: dict[str, list[str]]
) -> tuple[list[str], list[str]]:
    """Return the exercises to load for `names`, and the selection for `Judge.grade`.

    A name is an exercise, its file, a function, or `exercise.function`.
    """
    exercises, selection = [], []
    for name in names:
        name = PurePath(name).stem if name.endswith(".py") else name
        exercise, _, function = name.rpartition(".")
        if name in graded_names:
            exercises.append(name)
        elif owners := [
            e for e, own in graded_names.items() if function in own and exercise in ("", e)
        ]:
            exercises += owners
        else:
            known = [*dict.fromkeys([*graded_names, *(*own for own in graded_names.values())])]
            raise make_unknown_name_error(name, "exercise or function", known)
        selection.append(name)
    return exercises, selection


def add_helper_exercises(
    exercises: list[str], submission: Submission, graded_names: dict[str, list[str]]
) -> list[str]:
    """Return `exercises`, and the others whose `graded_names` they use in `submission`."""
    graph, used = DependencyGraph(submission), set[str]()
    with warnings.catch_warnings(action="ignore"):  # From parsing the student's code.
        for exercise in submission.exercises.keys() & set(exercises):
            statements = graph.find_dependencies(
                submission.exercises[exercise], graded_names[exercise]
            )
            used.update(*(statement.bound_names for statement in statements))
    others = [e for e, names in graded_names.items() if used.intersection(names)]
    return list(dict.fromkeys(exercises + others))
