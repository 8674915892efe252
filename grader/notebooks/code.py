"""The Python code in the cells of a source notebook."""

import ast

from grader.analysis.statements import PARSE_ERRORS, Statement, split_cell
from grader.model.submission import SourceCell
from grader.notebooks.model import MarkupError
from grader.submission.magics import MagicTranslator


def translate_code(text: str) -> str:
    """Return the cell `text` without IPython's syntax."""
    return MagicTranslator().translate_cell(SourceCell("", text)).text


def split_code(text: str) -> list[Statement]:
    """Return the top-level statements of the cell `text`, even if some are invalid."""
    return split_cell(SourceCell("", translate_code(text)))


def has_code(text: str) -> bool:
    """Return whether the cell `text` has more than comments and docstrings."""
    nodes = (statement.node for statement in split_code(text))
    return any(not (isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant)) for n in nodes)


def parse_test(number: int, source: str) -> ast.Module:
    """Return the syntax tree of `source`, the test in the cell `number`, or raise MarkupError."""
    try:
        return ast.parse(source)
    except PARSE_ERRORS as error:
        raise MarkupError(number, f"this test is not valid Python: {error}") from error
