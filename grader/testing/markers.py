"""Reading the markers of a check."""

import math

import pytest

from grader.errors import GraderError
from grader.model.course import Course

_MAX_TIMEOUT_SECONDS = 3600


def get_points(item: pytest.Function, course: Course, name: str) -> float:
    """Return the points of `item`, the check `name`: from its marker, `course.toml`, or 1."""
    mark, configured = item.get_closest_marker("points"), course.settings.tests.find_points(name)
    match mark.args if mark else (1 if configured is None else configured,):
        case (int() | float() as points,) if 0 <= points < math.inf:
            return points
        case other:
            raise GraderError(f"{item.nodeid}: points takes one number, 0 or more, not {other}.")


def is_partial(item: pytest.Function) -> bool:
    """Return whether each parameter of the check of `item` earns its own share of the points."""
    mark = item.get_closest_marker("points")
    options = dict(mark.kwargs) if mark else {}
    partial = options.pop("partial", False)
    if options or type(partial) is not bool:
        raise GraderError(f"{item.nodeid}: the only option of `points` is partial=True.")
    if partial and not hasattr(item, "callspec"):
        raise GraderError(
            f"{item.nodeid}: partial=True divides the points among parameters, but the check has "
            "none. Add `pytest.mark.parametrize`."
        )
    return partial


def get_timeout(item: pytest.Function) -> float:
    """Return the time limit for each call of `item` in seconds, or 0 for the course's limit."""
    if not (mark := item.get_closest_marker("timeout")):
        return 0
    # The keyword, and 0 for no limit, are those of pytest-timeout.
    match mark.args[0] if mark.args else mark.kwargs.get("seconds", mark.kwargs.get("timeout")):
        case int() | float() as seconds if 0 <= seconds < math.inf:
            return min(seconds, _MAX_TIMEOUT_SECONDS)
        case other:
            raise GraderError(f"{item.nodeid}: timeout takes a number of seconds, not {other!r}.")


def get_bans(item: pytest.Function) -> list[str]:
    """Return the names that the `bans` markers of `item` forbid."""
    return _get_names(item, "bans")


def get_requirements(item: pytest.Function) -> list[str]:
    """Return the names that the `requires` markers of `item` demand."""
    return _get_names(item, "requires")


def _get_names(item: pytest.Function, marker: str) -> list[str]:
    marks = list(item.iter_markers(marker))
    names = [name for mark in marks for name in mark.args]
    if any(not mark.args or mark.kwargs for mark in marks) or {*map(type, names)} - {str}:
        raise GraderError(f"{item.nodeid}: `{marker}` takes one or more strings, and no keywords.")
    return names
