"""The course as a notebook for Jupyter and Colab, made from its lessons and stubs."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Any

import nbformat

from grader.analysis.interface import get_assigned_names, is_definition
from grader.model.course import Course
from grader.model.questions import load_questions
from grader.testing import recordings
from grader.util.files import read_text
from grader.util.templates import render_template

type _Cell = tuple[str, str]  # (cell type, source)


def build_notebook_files(
    course: Course, exercises: Sequence[str] = (), stem: str = "course"
) -> dict[str, bytes]:
    """Return the notebook `stem` for `exercises` (default: all) of `course`, by file name.

    If the global names of the exercises collide, each gets its own. A package, a program or
    a notebook assignment gets none.
    """
    suites = {
        name: recordings.load_suite(course.get_cases_path(name))
        for name in course.select_exercises(exercises)
    }
    interfaces = {name: recordings.load_interface(course, name) for name in suites}
    excluded = {name for name, found in interfaces.items() if found.is_package or found.is_program}
    excluded |= {*course.settings.tests.notebooks}
    suites = {name: suite for name, suite in suites.items() if name not in excluded}
    graded = [*interfaces[name].graded for name in suites]
    bindings = [
        b for suite in suites.values() for b in _get_bindings(suite.stub, course.exercises).items()
    ]
    definitions = dict(bindings)
    is_consistent = all(definitions[name] == definition for name, definition in bindings)
    if suites and is_consistent and len(graded) == len(set(graded)):
        groups = {stem: suites}
    else:
        groups = {name: {name: suite} for name, suite in suites.items()}
    check_name = "grader.check" if "check" in definitions else "check"
    return {
        f"{name}.ipynb": _build_notebook(course, group, check_name)
        for name, group in groups.items()
    }


def _build_notebook(
    course: Course, suites: dict[str, recordings.RecordedSuite], check_name: str
) -> bytes:
    stubs = "\n".join(suite.stub for suite in suites.values())
    imported = [name for name in suites if re.search(rf"(?m)^\s*(from|import) {name}\b", stubs)]
    values = {"title": course.settings.title, "check": check_name, "imported_exercises": imported}
    cells = [
        ("markdown", render_template(__file__, "introduction.md", **values).rstrip()),
        ("code", render_template(__file__, "setup_cell.py", **values).rstrip()),
    ]
    for exercise, suite in suites.items():
        lesson = course.get_lesson_path(exercise)
        text = read_text(lesson).strip() if lesson.exists() else ""
        # A heading also ends the written answer above it.
        cells.append(("markdown", text if re.match("##? ", text) else f"# {exercise}\n\n{text}"))
        cells += _build_exercise_cells(course, exercise, suite, check_name)
        cells += [("markdown", q.format_markdown()) for q in load_questions(course, [exercise])]
    return format_notebook(cells, {})


def format_notebook(cells: list[_Cell], attachments: dict[int, dict[str, Any]]) -> bytes:
    """Return the file of a notebook with `cells`, and with `attachments` by the index of a cell."""
    v4: Any = nbformat.v4
    factories = {"markdown": v4.new_markdown_cell, "code": v4.new_code_cell, "raw": v4.new_raw_cell}
    notebook = v4.new_notebook(
        cells=[
            factories[cell_type](text, id=f"cell-{n}")
            for n, (cell_type, text) in enumerate(cells, 1)
        ],
        metadata={
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
            "language_info": {"name": "python"},
        },
    )
    for index, files in attachments.items():
        notebook.cells[index].update({"attachments": files} if files else {})
    return f"{v4.writes(notebook)}\n".encode()


def _build_exercise_cells(
    course: Course, exercise: str, suite: recordings.RecordedSuite, check_name: str
) -> Iterator[_Cell]:
    """Yield a cell for each graded name, and one for the given code between two of them."""
    graded = recordings.load_interface(course, exercise).graded
    # Each check tests the last graded name that it uses.
    uses = ([name for name in graded if name in r.names] for r in suite.recordings.values())
    checked = {names[-1] for names in uses if names}
    tree, lines = ast.parse(suite.stub), suite.stub.split("\n")
    docstring = ast.get_docstring(tree)
    yield "markdown", f"## Exercise `{exercise}`\n\n{docstring or ''}".strip()
    start = previous = (tree.body[0].end_lineno or 0) if docstring else 0
    for node in tree.body:
        end = node.end_lineno or node.lineno
        if names := [name for name in _get_defined_names(node) if name in graded]:
            for part in (lines[start:previous], lines[previous:end]):
                yield from _build_code_cells(part)
            start = end
            for name in checked.intersection(names):
                yield "code", f"{check_name}({name if is_definition(node) else repr(name)})"
        previous = end
    yield from _build_code_cells(lines[start:])


def _build_code_cells(lines: list[str]) -> list[_Cell]:
    text = "\n".join(lines).strip("\n")
    return [("code", text)] if text else []


def _get_defined_names(node: ast.stmt) -> list[str]:
    return [node.name] if is_definition(node) else get_assigned_names(node)


def _get_bindings(stub: str, exercises: list[str]) -> dict[str, str]:
    """Return the definition of each global in `stub`, except those imported from `exercises`."""
    definitions = {}
    for node in ast.parse(stub).body:
        definitions.update(dict.fromkeys(_get_defined_names(node), ast.dump(node)))
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = getattr(node, "module", None)
            for alias in node.names if module not in exercises else []:
                definitions[alias.asname or alias.name] = f"{module}.{alias.name}"
    return definitions
