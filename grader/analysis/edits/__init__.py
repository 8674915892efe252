"""Small edits of one top-level statement: the search space of fault localization."""

import ast

from grader.analysis.edits.expressions import generate_expression_edits
from grader.analysis.edits.source import Edit, EditableSource
from grader.analysis.edits.statements import generate_statement_edits
from grader.analysis.statements import PARSE_ERRORS

__all__ = ["Edit", "list_edits"]


def list_edits(text: str, global_names: frozenset[str], *, uses_arrays: bool) -> list[Edit]:
    """Return the edits of the statement `text`. Some of them may not compile.

    Args:
        text: The source of a function, class or assignment.
        global_names: The names that its module defines.
        uses_arrays: Whether to include the edits that only suit numpy arrays.
    """
    try:
        source = EditableSource(text, ast.parse(text), global_names, uses_arrays)
        return [*generate_expression_edits(source), *generate_statement_edits(source)]
    except PARSE_ERRORS:
        return []
