"""Compiling a cell so that each top-level statement reports its start and its exception.

The cell stays one code object, so docstrings, annotations and `__future__` imports behave as in
Python. A statement becomes `if START(id): try: statement; except: FAIL(id)`.
"""

import ast
from collections.abc import Iterator
from dataclasses import replace
from types import CodeType
from typing import Any

from grader.analysis.statements import PARSE_ERRORS, Statement, describe_syntax_error
from grader.rpc.protocol import StatementId

# The names of two built-in functions. They are not identifiers, so no source can collide with them.
START_HOOK, FAIL_HOOK = "<start statement>", "<fail statement>"


def compile_cell(
    statements: dict[StatementId, Statement], filename: str, *, allow_await: bool
) -> tuple[CodeType, dict[StatementId, Statement]]:
    """Return the code of `statements`, and those of them that have a syntax error."""
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT if allow_await else 0

    def compile_nodes(nodes: list[ast.stmt]) -> CodeType:
        code: CodeType = compile(ast.Module(nodes, []), filename, "exec", flags, dont_inherit=True)
        return code

    try:
        code = compile_nodes(list(_wrap_statements(statements)))
    except PARSE_ERRORS:  # An error that the parser does not detect, such as a top-level `return`.
        statements = dict(statements)
        prologue: list[ast.stmt] = []
        for key, statement in statements.items():
            try:
                nodes = [statement.node] if statement.node else []
                compile_nodes([*prologue[:2], *nodes] if _is_future(statement) else nodes)
                compile_nodes(list(_wrap_statements({key: statement})))
                prologue += [] if _is_future(statement) else nodes
            except PARSE_ERRORS as error:
                line = getattr(error, "lineno", None) or statement.line
                message = describe_syntax_error(error)
                statements[key] = replace(statement, line=line, node=None, error=message)
        code = compile_nodes(list(_wrap_statements(statements)))
    return code, {key: statement for key, statement in statements.items() if statement.error}


def _is_future(statement: Statement) -> bool:
    return isinstance(statement.node, ast.ImportFrom) and statement.node.module == "__future__"


def _wrap_statements(statements: dict[StatementId, Statement]) -> Iterator[ast.stmt]:
    for key, statement in statements.items():
        match node := statement.node:
            case (
                ast.Expr(ast.Constant())
                | ast.FunctionDef(
                    decorator_list=[], args=ast.arguments(defaults=[], kw_defaults=[])
                )
                | ast.ImportFrom("__future__")
            ):
                yield node  # It cannot fail.
            case _ if getattr(node, "is_lazy", False) and node:
                yield node  # It cannot fail either, and is not allowed inside `try`.
            case _:
                yield _wrap_statement(key, statement)


def _wrap_statement(key: StatementId, statement: Statement) -> ast.stmt:
    span: dict[str, Any] = {"lineno": statement.line, "col_offset": 0}

    def call_hook(name: str) -> ast.Call:
        argument: Any = key
        return ast.Call(
            ast.Name(name, ast.Load(), **span), [ast.Constant(argument, **span)], **span
        )

    handler = ast.ExceptHandler(body=[ast.Expr(call_hook(FAIL_HOOK), **span)], **span)
    guarded = ast.Try([statement.node or ast.Pass(**span)], [handler], **span)
    return ast.If(call_hook(START_HOOK), [guarded], **span)
