"""Reading an instructor's notebook, and deriving the reference solution and interface from it."""

import ast
import functools
import json
import warnings
from pathlib import Path
from typing import Any

lazy import nbformat

from grader.analysis.interface import Interface
from grader.analysis.statements import IMPORTS
from grader.errors import GraderError
from grader.model.notebook_tests import CellPattern, NotebookLayout, QuestionLayout
from grader.model.submission import Program, SourceCell
from grader.notebooks.code import split_code
from grader.notebooks.model import Cell, MarkupError, SourceNotebook
from grader.notebooks.nbgrader import is_nbgrader_notebook, read_nbgrader
from grader.notebooks.otter import is_otter_notebook, read_otter
from grader.notebooks.positions import normalize_words
from grader.notebooks.scopes import list_read_names, plan_scope
from grader.submission.magics import MagicTranslator
from grader.util.files import read_text


class NoMarkupError(GraderError):
    """A notebook that defines no assignment."""


def read_source_notebook(path: Path) -> SourceNotebook:
    """Return the assignment in the notebook `path`. The result is shared: do not change it."""
    return _parse_notebook(read_text(path), path)


@functools.lru_cache(maxsize=32)
def _parse_notebook(text: str, path: Path) -> SourceNotebook:
    cells = _load_cells(text, path)
    try:
        with warnings.catch_warnings(action="ignore"):  # From parsing the cells.
            if is_otter_notebook(cells):
                return read_otter(cells)
            if is_nbgrader_notebook(cells):
                return read_nbgrader(cells)
    except MarkupError as error:
        raise GraderError(f"{path}, {error}.") from error
    raise NoMarkupError(
        f"{path} has neither otter's `# BEGIN QUESTION` cells nor nbgrader's cell metadata. "
        "Use the instructor's source notebook, not a released copy."
    )


def _load_cells(text: str, path: Path) -> list[Any]:
    library: Any = nbformat
    try:
        with warnings.catch_warnings(action="ignore"):  # About missing cell ids.
            document = json.loads(text)
            for cell in document.get("cells", ()):
                cell.setdefault("metadata", {})
                cell.setdefault("source", "")
                if cell["cell_type"] == "code":
                    cell.setdefault("outputs", [])
            notebook = library.convert(library.reader.reads(json.dumps(document)), 4)
    except (ValueError, AttributeError, KeyError, TypeError, library.ValidationError) as error:
        raise GraderError(f"{path} is not a valid notebook ({error}). Save it again.") from error
    language = notebook.metadata.get("kernelspec", {}).get("language") or "python"
    if "python" not in language.lower():
        raise GraderError(f"{path} is a notebook in {language}. Only Python is graded.")
    for cell in notebook.cells:
        cell.source = cell.source.replace("\r\n", "\n")
    return list(notebook.cells)


def build_reference_program(path: Path) -> Program:
    """Return the notebook `path` as a student would hand it in after solving it."""
    code, prose, translator = [], [], MagicTranslator()
    for index, cell in enumerate(read_source_notebook(path).cells, 1):
        location = f"{path.name}, cell {cell.number}"
        if cell.kind == "check":
            code.append(SourceCell(f"{location} (check)", "", index, cell.released or ""))
        elif cell.cell_type == "code":
            code.append(translator.translate_cell(SourceCell(location, cell.solved, index)))
        elif cell.released:
            prose.append(SourceCell(location, cell.released, index))
    return Program(code, notebook=True, prose=prose)


def read_notebook_interface(path: Path) -> Interface:
    """Return the interface of the notebook `path`: its tested names, then its questions."""
    notebook = read_source_notebook(path)
    statements = [
        split_code(c.solved) if c.kind in ("answer", "given") and c.cell_type == "code" else []
        for c in notebook.cells
    ]
    bound = [{name for statement in cell for name in statement.bound_names} for cell in statements]
    tested: set[str] = set()
    questions = {}
    for question in notebook.questions:
        scope = plan_scope(notebook, question, hidden=True, trust_helpers=True)
        names = list_read_names(question.public + question.hidden) & {*scope.student_names}
        tested |= names
        final_names = names.difference(*bound[question.position :])
        questions[question.name] = QuestionLayout(question.position, sorted(final_names))
    answers = [
        name
        for cell, own in zip(notebook.cells, statements, strict=True)
        for statement in (own if cell.kind == "answer" else ())
        for name in sorted(statement.bound_names & tested - questions.keys())
    ]
    variables = {
        name
        for cell in statements
        for statement in cell
        if not isinstance(statement.node, (ast.FunctionDef, ast.AsyncFunctionDef, *IMPORTS))
        for name in statement.bound_names & tested
    }
    patterns = [
        _make_pattern(c, names & tested) for c, names in zip(notebook.cells, bound, strict=True)
    ]
    graded = [*dict.fromkeys(answers), *questions]
    return Interface(graded, sorted(variables), [], notebook=NotebookLayout(patterns, questions))


def _make_pattern(cell: Cell, tested_names: set[str]) -> CellPattern:
    text = cell.released or ""
    if cell.kind == "check":
        return CellPattern("check", text)
    if cell.cell_type != "code":
        return CellPattern("prose", normalize_words(text) if cell.kind == "prose" else "")
    statements = split_code(text)
    words = normalize_words(MagicTranslator().translate_cell(SourceCell("", text)).text)
    names = tested_names.union(*(statement.bound_names for statement in statements))
    return CellPattern(cell.kind, words, tuple(sorted(names)) if cell.kind == "answer" else ())
