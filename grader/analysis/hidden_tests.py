"""Removing the tests that `course.toml` hides from the source of a test file."""

import ast
from collections.abc import Iterator

from grader.analysis.statements import get_first_line
from grader.model.suite_settings import SuiteSettings


def remove_hidden_tests(source: str, settings: SuiteSettings) -> str:
    """Return `source` without the test functions and classes that `settings` hides."""
    if not settings.hidden:
        return source
    try:
        tree = ast.parse(source)
    except SyntaxError:  # It is reported when the file is imported.
        return source
    lines = source.split("\n")
    for node, is_only_member in reversed([*_find_hidden_nodes(tree.body, "", settings)]):
        start = get_first_line(node) - 1
        while start and lines[start - 1].lstrip().startswith("#"):
            start -= 1
        indent = lines[node.lineno - 1][: node.col_offset]
        lines[start : node.end_lineno] = [f"{indent}pass"] if is_only_member else []
    return "\n".join(lines)


def _find_hidden_nodes(
    body: list[ast.stmt], prefix: str, settings: SuiteSettings
) -> Iterator[tuple[ast.stmt, bool]]:
    """Yield each hidden definition in `body`, and whether a `pass` must replace it."""
    hidden = [
        node
        for node in body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        if _has_tests(node) and settings.is_hidden(prefix + node.name)
    ]
    for node in body:
        if node in hidden:
            yield node, bool(prefix) and hidden == body and node is body[0]
        elif isinstance(node, ast.ClassDef):
            yield from _find_hidden_nodes(node.body, f"{prefix}{node.name}::", settings)


def _has_tests(node: ast.stmt) -> bool:
    if isinstance(node, ast.ClassDef):
        return "Test" in node.name or any(map(_has_tests, node.body))
    return isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test")
