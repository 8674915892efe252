"""The mutation operators. Mutation testing adds faults with them, and localization removes them."""

import ast
import copy
from collections.abc import Iterator
from typing import Any

_OPERATORS: dict[type, list[type]] = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div],
    ast.Div: [ast.Mult],
    ast.FloorDiv: [ast.Div],
    ast.Mod: [ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.MatMult: [ast.Mult],
    ast.BitAnd: [ast.BitOr],
    ast.BitOr: [ast.BitAnd],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}
_PAIRS = "min:max argmin:argmax minimum:maximum any:all zeros:ones lower:upper lstrip:rstrip"
_OPPOSITES = {a: b for pair in _PAIRS.split() for a, b in (pair.split(":"), pair.split(":")[::-1])}
_OPPOSITES |= {"mean": "sum", "sorted": "list", "reversed": "list"}


def walk_mutable(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes of `node` except docstrings, annotations and error messages."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_guard = isinstance(node, ast.keyword) and node.arg == "strict"
    if is_docstring or is_guard or isinstance(node, ast.Assert | ast.arguments):
        return
    yield node
    if not isinstance(node, ast.Raise | ast.JoinedStr):
        skipped = (getattr(node, "annotation", None), getattr(node, "returns", None))
        for child in ast.iter_child_nodes(node):
            if child not in skipped:
                yield from walk_mutable(child)


def generate_replacements(node: Any) -> Iterator[ast.AST]:
    """Yield the nodes that differ from `node` by one operator, constant or function."""
    match node:
        case ast.BinOp() | ast.AugAssign() | ast.BoolOp():
            for other in _OPERATORS.get(type(node.op), []):
                yield copy.replace(node, op=other())  # type: ignore[arg-type]
        case ast.Compare(ops=ops):
            for index, op in enumerate(ops):
                for other in _OPERATORS[type(op)]:
                    yield copy.replace(node, ops=[*ops[:index], other(), *ops[index + 1 :]])
        case ast.UnaryOp(ast.USub() | ast.Not() | ast.Invert(), operand):
            yield operand
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value) | float(value)):
            yield ast.Constant(value + 1)
        case ast.Constant(str(text)):
            yield ast.Constant(text + "?")
        case ast.Attribute(inner, "T"):
            yield inner
        case ast.Call(ast.Name(name) as function) if name in _OPPOSITES:
            yield copy.replace(node, func=copy.replace(function, id=_OPPOSITES[name]))
        case ast.Call(ast.Attribute(attr=name) as method) if name in _OPPOSITES:
            yield copy.replace(node, func=copy.replace(method, attr=_OPPOSITES[name]))
    if isinstance(node, ast.AugAssign | ast.Expr | ast.Raise | ast.Continue):
        yield ast.Pass()
