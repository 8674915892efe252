"""`grader hint`: reveals one more hint on each request."""

import textwrap

import msgspec
from msgspec import Struct

from grader.grading.api import grade_submission
from grader.grading.selection import resolve_selection
from grader.model.course import Course
from grader.model.result import Result
from grader.testing.recordings import load_graded_names
from grader.util.files import read_versioned, write_atomically
from grader.util.text import escape_control_characters

FORMAT = 1


class _HintProgress(Struct):
    format: int
    shown: dict[str, int]


def reveal_hint(course: Course, name: str | None) -> str:
    """Return hints for the function `name`, or the next failure in that exercise or `course`."""
    names = load_graded_names(course)
    exercises, _ = resolve_selection([name] if name else [], names)
    function = (name or "").rpartition(".")[2]
    # Where a function has its exercise's name, the report's advice means the function.
    if exercises and function in names[exercises[0]]:
        return _reveal_next_hint(course, exercises[0], function)
    return reveal_hint_for_result(
        course, grade_submission(None, course=course, select=exercises, locate_faults=False), names
    )


def reveal_hint_for_result(course: Course, result: Result, names: dict[str, list[str]]) -> str:
    """Return hints for the next failure in `result`. `names` has the graded names of `course`."""
    if not (check := result.find_next_to_fix()):
        return "Every check passes, so there is no hint to show."
    function = check.fix_first or check.function
    owners = (exercise for exercise, graded in names.items() if function in graded)
    return _reveal_next_hint(course, next(owners, check.exercise), function)


def _reveal_next_hint(course: Course, exercise: str, function: str) -> str:
    """Return the hints for `function` that were shown before, and one more."""
    hints = course.read_hints(exercise).get(function)
    if not hints:
        return f"This course has no hints for {function}. The stub states the rules."
    path = course.root / ".grader" / "hints.json"
    try:
        shown = read_versioned(path, _HintProgress, FORMAT).shown
    except FileNotFoundError, msgspec.DecodeError:  # Restarting the count loses no work.
        shown = {}
    hint_count = shown[function] = min(max(shown.get(function, 0), 0) + 1, len(hints))
    write_atomically(path, msgspec.json.encode(_HintProgress(FORMAT, shown)))
    advice = "Ask again for a stronger one." if hint_count < len(hints) else "That is the last."
    lines = [f"Hint {hint_count} of {len(hints)} for {function}. {advice}"]
    for index, text in enumerate(hints[:hint_count], 1):
        wrapped = "\n".join(textwrap.fill(line, 74) for line in text.strip().split("\n"))
        lines.append(f"  {index}. {textwrap.indent(wrapped, ' ' * 5).lstrip()}")
    return escape_control_characters("\n".join(lines))
