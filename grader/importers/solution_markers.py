"""Marking an inherited solution, so that its stub imports cleanly and contains no answer."""

import ast
from collections.abc import Iterator, Sequence

from grader.analysis.interface import get_assigned_names, is_definition, is_public
from grader.analysis.statements import get_first_line

_CODE_NODES = (ast.Lambda, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def add_markers(source: str, tree: ast.Module, tests: Sequence[ast.Module] = ()) -> str:
    """Return `source`, whose syntax is `tree`, with the markers that its stub needs, if any.

    A variable is an answer if one of `tests` has a test that uses it and no function or class.
    """
    if "BEGIN SOLUTION" in source:
        return source
    given = _find_given_statements(tree)
    lines = source.split("\n")
    before = {get_first_line(node): ("# GIVEN", node) for node in given}
    after: dict[int, ast.stmt] = {}
    names = _find_answer_names(tree, tests)
    answers = [node for node in tree.body if names.intersection(get_assigned_names(node))]
    for node in [*answers, *_find_solution_statements(tree.body, names, set(), [*given, *answers])]:
        if (
            get_first_line(node) not in after
            and not lines[node.lineno - 1][: node.col_offset].strip()
        ):
            before[get_first_line(node)] = ("# BEGIN SOLUTION", node)
            after[node.end_lineno or node.lineno] = node
    marked = []
    for number, line in enumerate(lines, 1):
        if number in before:
            marker, node = before[number]
            marked.append(lines[node.lineno - 1][: node.col_offset] + marker)
        marked.append(line)
        if number in after:
            marked.append(
                lines[after[number].lineno - 1][: after[number].col_offset] + "# END SOLUTION"
            )
    return "\n".join(marked)


def _find_answer_names(tree: ast.Module, tests: Sequence[ast.Module]) -> set[str]:
    variables = {name for node in tree.body for name in get_assigned_names(node) if is_public(name)}
    definitions = {node.name for node in tree.body if is_definition(node)}
    helpers = {node.name for module in tests for node in ast.walk(module) if is_definition(node)}
    answers = set()
    for test in (node for module in tests for node in ast.walk(module)):
        if isinstance(test, ast.FunctionDef) and test.name.startswith("test"):
            attributes = (node.attr for node in ast.walk(test) if isinstance(node, ast.Attribute))
            names = {*_get_read_names(test), *attributes}
            # A helper or a fixture could pass the variable to a function.
            uses_helper = not helpers.isdisjoint({*names, "setUp", "setUpClass"})
            if not (names & definitions or uses_helper or len(test.args.args) > ("self" in names)):
                answers |= names & variables
    return answers


def _find_given_statements(tree: ast.Module) -> list[ast.stmt]:
    """Return the private statements that a signature, a decorator or a base class needs."""
    private = {name: node for node in tree.body for name in _get_names(node) if not is_public(name)}
    pending = [part for node in tree.body for part in _iter_header_parts(node)]
    given: list[ast.stmt] = []
    for part in pending:
        for name in sorted(_get_read_names(part) & private.keys()):
            if private[name] not in given:
                given.append(private[name])
                pending.append(private[name])
    return given


def _iter_header_parts(node: ast.stmt) -> Iterator[ast.AST]:
    if is_definition(node) and is_public(node.name):
        yield from (child for child in ast.iter_child_nodes(node) if child not in node.body)
        for member in node.body if isinstance(node, ast.ClassDef) else ():
            yield from _iter_header_parts(member)
            yield from [member.annotation] if isinstance(member, ast.AnnAssign) else ()


def _find_solution_statements(
    body: list[ast.stmt], unavailable: set[str], unwritten: set[str], given: list[ast.stmt]
) -> Iterator[ast.stmt]:
    """Yield the statements that define code, read `unavailable` names or call `unwritten` ones."""
    statements = [node for node in body if node not in given]
    unavailable = unavailable | {
        name for node in statements for name in _get_names(node) if not is_public(name)
    }
    unwritten = unwritten | {n.name for n in statements if is_definition(n) and _has_function(n)}
    for node in statements:
        names = get_assigned_names(node)
        is_removed = (names and not any(map(is_public, names))) or "__name__" in ast.unparse(
            getattr(node, "test", ast.Pass())
        )
        if isinstance(node, ast.ClassDef) and is_public(node.name):
            yield from _find_solution_statements(node.body, unavailable, unwritten, given)
        elif not (is_definition(node) or is_removed):
            calls = (child for child in ast.walk(node) if isinstance(child, ast.Call))
            is_computed = any(_get_read_names(call.func) & unwritten for call in calls)
            has_code = any(isinstance(child, _CODE_NODES) for child in ast.walk(node))
            if is_computed or has_code or _get_read_names(node) & unavailable:
                unavailable |= {
                    n.id
                    for n in ast.walk(node)
                    if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
                }
                yield node


def _has_function(node: ast.AST) -> bool:
    return any(
        isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef) for child in ast.walk(node)
    )


def _get_names(node: ast.stmt) -> list[str]:
    return [node.name] if is_definition(node) else get_assigned_names(node)


def _get_read_names(node: ast.AST) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
