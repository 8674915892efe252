"""Exercises whose whole file is graded, as a program.

A program is one more graded name: the name of its file. It depends on every top-level statement.
"""

import ast
import contextlib
from pathlib import Path

from grader.model.course import Course
from grader.util.files import read_text

_WHOLE_FILE_FUNCTIONS = ("run_program", "get_figures", "assert_tests_pass", "assert_tests_detect")


def get_program_name(exercise: str) -> str:
    """Return the graded name that stands for the whole file of `exercise`."""
    return f"{exercise}.py"


def is_program_name(name: str) -> bool:
    """Return whether the graded `name` stands for a whole file."""
    return name.endswith(".py")


def find_checked_names(course: Course, exercise: str) -> set[str] | None:
    """Return the names in the checks of `exercise`, or None unless they run its whole file.

    The helper functions and fixtures that a check names count as part of it.
    """
    paths = course.list_check_files(exercise, hidden=True)
    directories = {course.checks_dir, *(path.parent for path in paths)}
    helpers = {p for d in directories for p in d.glob("*.py") if not course.find_exercise(p)}
    texts = {path: read_text(path) for path in [*paths, *helpers]}
    if not any(name in text for text in texts.values() for name in _WHOLE_FILE_FUNCTIONS):
        return None
    unused = [node for path in helpers for node in _parse_statements(path, texts[path])]
    used = [node for path in paths for node in _parse_statements(path, texts[path])]
    names: set[str] = set()
    is_program = False
    while used:
        for node in ast.walk(used.pop()):
            names.update(getattr(node, key, "") for key in ("id", "attr", "arg"))
            names.update([node.name] if isinstance(node, ast.alias) else [])
            is_program |= _runs_whole_file(node, exercise)
        used += (named := [node for node in unused if getattr(node, "name", None) in names])
        unused = [node for node in unused if node not in named]
    return names if is_program else None


def _parse_statements(path: Path, text: str) -> list[ast.stmt]:
    with contextlib.suppress(SyntaxError):  # Collection reports it.
        return ast.parse(text, path).body
    return []


def _runs_whole_file(node: ast.AST, exercise: str) -> bool:
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name), [first, *_]):
            is_module = isinstance(first, ast.Name) and first.id in ("student", exercise)
            return name in _WHOLE_FILE_FUNCTIONS and (is_module or name != "get_figures")
    return False
