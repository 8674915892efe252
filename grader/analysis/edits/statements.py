"""Edits that insert, delete, move or rewrite statements."""

import ast
import copy
import itertools
from collections.abc import Iterator
from typing import Any

from grader.analysis.edits.expressions import OPERATORS
from grader.analysis.edits.source import LIKELY, POSSIBLE, UNLIKELY, Edit, EditableSource

_RETURN = "check what is returned"
_MISSING_RETURN = "check what is returned when the function gets past this line"
_NESTING = "check which block or loop this statement belongs in"
_UPDATE = "check how the variable is updated"
_EXIT = "check when the loop should end"
_IN_PLACE = "check whether the call changes its object or returns a new one"
_LOOPS = (ast.For, ast.While)
_CONSTANTS = ("True", "False", "0", "1", "-1", "[]", '""', "None")


def generate_statement_edits(source: EditableSource) -> Iterator[Edit]:
    """Yield the edits of each statement in `source`."""
    for node in source.nodes:
        if isinstance(node, ast.FunctionDef):
            yield from _extend_function(source, node)
        elif isinstance(node, ast.stmt):
            for code, advice, cost in _rewrite_statement(source, node):
                yield source.replace_node(node, code, advice, cost)
        if isinstance(node, ast.stmt) and not isinstance(node, ast.ClassDef):
            for block in (getattr(node, "body", []), getattr(node, "orelse", [])):
                yield from _move_statements(source, node, block)


def _list_results(source: EditableSource, node: ast.AST) -> list[str]:
    scope = source.scopes[node]
    return [*scope.variables, *(f"len({name})" for name in scope.parameters), *_CONSTANTS]


def _is_in_loop(source: EditableSource, node: ast.AST) -> bool:
    parent = source.parents.get(node)
    return parent is not None and (isinstance(parent, _LOOPS) or _is_in_loop(source, parent))


def _rewrite_statement(source: EditableSource, node: ast.stmt) -> Iterator[tuple[str, str, int]]:
    text, newline = source.get_text(node), "\n" + source.get_indent(node)
    match node:
        case ast.Return(ast.Call(ast.Name("print"), [value])):
            yield f"return {source.get_text(value)}", _RETURN, LIKELY
        case ast.Expr(ast.Call(ast.Name("print"), [value])):
            yield f"return {source.get_text(value)}", "check whether to print or to return", LIKELY
        case ast.Return(ast.Call(ast.Attribute(owner)) as call):
            yield f"{ast.unparse(call)}{newline}return {ast.unparse(owner)}", _IN_PLACE, LIKELY
        case ast.Assign([target], ast.Call(ast.Attribute(owner)) as call):
            left, right = ast.unparse(target), ast.unparse(owner)
            assignment = "" if left == right else f"{newline}{left} = {right}"
            yield ast.unparse(call) + assignment, _IN_PLACE, LIKELY
        case ast.Expr(ast.Compare(left, [ast.Eq()], [right])):
            yield f"{ast.unparse(left)} = {ast.unparse(right)}", _UPDATE, LIKELY
        case ast.Expr(
            ast.Call(ast.Attribute(ast.Name(name)))
            | ast.Call(args=[ast.Name(name), *_])
            | ast.BinOp(ast.Name(name))
        ):
            yield f"{name} = {text}", "check where the result of this line goes", LIKELY
        case ast.If(orelse=[]):
            yield "while" + text.removeprefix("if"), "check how often this should run", POSSIBLE
    match node:
        case ast.Expr():
            yield f"return {text}", _RETURN, LIKELY
        case ast.Return():
            cost = POSSIBLE if node.value else LIKELY
            yield from ((f"return {code}", _RETURN, cost) for code in _list_results(source, node))
        case ast.Assign([target], value):
            left, right = source.get_text(target), source.get_text(value)
            yield from ((f"{left} {symbol}= {right}", _UPDATE, LIKELY) for symbol in "+-*")
            if isinstance(value, ast.Name | ast.Subscript):
                yield f"{right} = {left}", "check the direction of the assignment", LIKELY
        case ast.AugAssign(target, op, value):
            left = source.get_text(target)
            for other in OPERATORS:
                yield ast.unparse(copy.replace(node, op=other())), _UPDATE, LIKELY
            yield f"{left} = {source.get_text(value)}", _UPDATE, LIKELY
            for pair in ((target, value), (value, target)):
                yield f"{left} = {ast.unparse(ast.BinOp(pair[0], op, pair[1]))}", _UPDATE, LIKELY
        case ast.If() if text.startswith("elif"):
            yield text.removeprefix("el"), "check which branches exclude each other", POSSIBLE
        case ast.If():
            yield "el" + text, "check which branches exclude each other", POSSIBLE
        case ast.While(test):
            names = dict.fromkeys(n.id for n in ast.walk(test) if isinstance(n, ast.Name))
            indent = source.get_indent(node.body[-1])
            for name, symbol in itertools.product(names, "+-"):
                yield f"{text}\n{indent}{name} {symbol}= 1", _EXIT, POSSIBLE
    if not isinstance(node, (*_LOOPS, ast.ClassDef)):
        cost = UNLIKELY if isinstance(node, ast.If) else POSSIBLE
        is_branch = text.startswith("elif")
        yield "" if is_branch else "pass", "check whether this statement is needed", cost
    if _is_in_loop(source, node):
        if isinstance(node, ast.Break | ast.Continue | ast.Return | ast.Pass):
            yield from ((code, _EXIT, POSSIBLE) for code in ("break", "continue"))
        elif isinstance(parent := source.parents[node], ast.If) and parent.body[-1] is node:
            yield f"{text}{newline}break", _EXIT, UNLIKELY


def _extend_function(source: EditableSource, function: ast.FunctionDef) -> Iterator[Edit]:
    """Yield the edits that add a final `return`, a guard for empty input or a copy."""
    body = function.body[bool(ast.get_docstring(function)) :]
    body = [node for node in body if not isinstance(node, ast.Pass)]
    if not body:
        return
    newline, results = "\n" + source.get_indent(body[0]), _list_results(source, function)
    start, end = source.get_span(body[0])[0], source.get_span(body[-1])[1]
    if not isinstance(body[-1], ast.Return):
        line = body[-1].end_lineno or 0
        for code in results:
            yield Edit(end, end, f"{newline}return {code}", line, _MISSING_RETURN, POSSIBLE)
    for name in source.scopes[function].parameters:
        for code in (name, *_CONSTANTS):
            guard = f"if len({name}) == 0" if source.uses_arrays else f"if not {name}"
            advice = "check what happens when an argument is empty or zero"
            yield Edit(start, start, f"{guard}: return {code}{newline}", 0, advice, UNLIKELY)
        writers = [node for node in source.nodes if _changes_in_place(node, name)]
        if lines := [node.lineno for node in writers if isinstance(node, ast.stmt | ast.expr)]:
            advice = "check whether this changes the caller's data"
            code = f"{name} = {name}.copy(){newline}"
            yield Edit(start, start, code, min(lines), advice, POSSIBLE)


def _changes_in_place(node: ast.AST, name: str) -> bool:
    match node:
        case (
            ast.AugAssign(ast.Name(owner))
            | ast.Subscript(ast.Name(owner), ctx=ast.Store() | ast.Del())
            | ast.Expr(ast.Call(ast.Attribute(ast.Name(owner))))
            | ast.Call(ast.Attribute(ast.Name(owner), "pop"))
        ):
            return owner == name
    return False


def _move_statements(source: EditableSource, owner: Any, block: list[ast.stmt]) -> Iterator[Edit]:
    """Yield the edits that move a statement of `block`, which belongs to `owner`."""

    def reindent(node: ast.stmt, indent: str) -> str:
        return indent + source.get_text(node).replace("\n" + source.get_indent(node), "\n" + indent)

    def move(node: ast.stmt, offset: int, indent: str, cost: int, advice: str = _NESTING) -> Edit:
        """Move `node` to `offset`: the end of a statement, or the start of an earlier line."""
        start, end = source.get_span(node)
        code = reindent(node, indent)
        if offset >= end:
            code = f"pass{source.get_range(end, offset)}\n{code}"
            return Edit(start, offset, code, node.lineno, advice, cost)
        code = f"{code}\n{source.get_range(offset, start)}pass"
        return Edit(offset, end, code, node.lineno, advice, cost)

    block = [node for node in block if not source.get_text(node).startswith(("elif", '"', "'"))]
    if not block:
        return
    ancestor = owner
    while isinstance(ancestor, (*_LOOPS, ast.If)):
        indent = source.get_indent(ancestor)
        yield move(block[-1], source.get_span(ancestor)[1], indent, LIKELY)
        if ancestor is owner and isinstance(owner, _LOOPS):
            for node in filter(lambda node: isinstance(node, ast.Assign), block):
                yield move(node, source.get_line_start(owner.lineno), indent, LIKELY)
        ancestor = source.parents[ancestor]
    for first, second in itertools.pairwise(block):
        if isinstance(first, (*_LOOPS, ast.If)):
            inner = source.get_indent((first.orelse or first.body)[-1])
            cost = LIKELY if isinstance(first, ast.While) else POSSIBLE
            span = source.get_line_start(second.lineno) - 1, source.get_span(second)[1]
            yield Edit(*span, "\n" + reindent(second, inner), second.lineno, _NESTING, cost)
        if isinstance(second, _LOOPS) and isinstance(first, ast.Assign):
            start, end = source.get_span(first)
            offset = source.get_line_start(second.body[0].lineno)
            moved = reindent(first, source.get_indent(second.body[0]))
            if offset > end:
                code = f"pass{source.get_range(end, offset)}{moved}\n"
                yield Edit(start, offset, code, first.lineno, _NESTING, POSSIBLE)
        advice = "check the order of this statement and the next"
        yield move(first, source.get_span(second)[1], source.get_indent(first), UNLIKELY, advice)
