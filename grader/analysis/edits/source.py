"""A statement's text with its syntax tree, and an edit as a replaced range of that text."""

import ast
import builtins
import itertools
from typing import Any, NamedTuple

from grader.analysis.mutations import walk_mutable

# The cost of an edit. Where several repair a function, the cheapest is most likely the fault.
LIKELY, POSSIBLE, UNLIKELY = 1, 2, 3

_BINDS_TIGHTLY = (ast.BinOp, ast.UnaryOp, ast.Attribute, ast.Subscript, ast.Starred, ast.BoolOp)
_ATOMS = (ast.Name, ast.Constant, ast.Call, ast.Attribute, ast.Subscript, ast.List, ast.ListComp)


class Edit(NamedTuple):
    """Replaces the UTF-8 bytes from `start` to `end` with `replacement`."""

    start: int
    end: int
    replacement: str
    line: int  # The line to report. 0: the line on which the failing cases end.
    advice: str  # The kind of change, which never contains the replacement.
    cost: int

    def apply(self, text: str) -> str:
        """Return `text` with this edit."""
        data = text.encode()
        return data[: self.start].decode() + self.replacement + data[self.end :].decode()


class Scope(NamedTuple):
    """The names of one function."""

    parameters: list[str]
    variables: list[str]  # Including the parameters.


class EditableSource:
    """The statement `text`, parsed as `tree`, in a module that defines `global_names`."""

    def __init__(
        self, text: str, tree: ast.Module, global_names: frozenset[str], uses_arrays: bool
    ) -> None:
        self.global_names, self.uses_arrays = global_names, uses_arrays
        self._data = text.encode()
        self._offsets = [0, *itertools.accumulate(len(s) + 1 for s in self._data.split(b"\n"))]
        self.nodes = list(walk_mutable(tree.body[0]))
        for node in list(self.nodes):  # Mutation testing leaves these out.
            if isinstance(node, ast.FunctionDef):
                self.nodes += node.args.defaults
            elif isinstance(node, ast.JoinedStr):
                fields = [part.value for part in node.values if hasattr(part, "conversion")]  # type: ignore[attr-defined]
                self.nodes += [child for field in fields for child in walk_mutable(field)]
        self.parents: dict[ast.AST, Any] = {}
        self.scopes: dict[ast.AST, Scope] = {tree: Scope([], [])}
        for parent in ast.walk(tree):
            if isinstance(parent, ast.FunctionDef | ast.Lambda):
                self.scopes[parent] = _make_scope(parent, self.scopes[parent])
            for child in ast.iter_child_nodes(parent):
                self.parents[child], self.scopes[child] = parent, self.scopes[parent]

    def get_span(self, node: Any) -> tuple[int, int]:
        """Return the byte offsets at which `node` starts and ends."""
        start = self._offsets[node.lineno - 1] + node.col_offset
        return start, self._offsets[node.end_lineno - 1] + node.end_col_offset

    def get_text(self, node: ast.AST) -> str:
        """Return the source of `node`."""
        return self.get_range(*self.get_span(node))

    def get_range(self, start: int, end: int) -> str:
        """Return the source between the byte offsets `start` and `end`."""
        return self._data[start:end].decode()

    def get_operand(self, node: ast.AST) -> str:
        """Return the source of `node`, in parentheses unless any operator may be applied to it."""
        return self.get_text(node) if isinstance(node, _ATOMS) else f"({self.get_text(node)})"

    def get_line_start(self, line: int) -> int:
        """Return the byte offset of the start of `line`."""
        return self._offsets[line - 1]

    def get_indent(self, node: ast.stmt) -> str:
        """Return the white space at the start of the first line of `node`."""
        prefix = self.get_range(self._offsets[node.lineno - 1], self.get_span(node)[0])
        return prefix[: len(prefix) - len(prefix.lstrip())]

    def is_defined(self, node: ast.Name) -> bool:
        """Return whether any visible scope binds the name `node`."""
        scopes = (self.scopes[node].variables, self.global_names, vars(builtins))
        return any(node.id in names for names in scopes)

    def replace_node(self, node: Any, code: str, advice: str, cost: int, line: int = 0) -> Edit:
        """Return the edit that replaces `node` with `code`. It reports `line`, or its own."""
        parent = self.parents[node]
        is_operand = isinstance(parent, _BINDS_TIGHTLY) and getattr(parent, "slice", 0) is not node
        if " " in code and (is_operand or isinstance(node, ast.GeneratorExp)):
            code = f"({code})"
        return Edit(*self.get_span(node), code, line or node.lineno, advice, cost)


def _make_scope(function: ast.FunctionDef | ast.Lambda, outer: Scope) -> Scope:
    parameters = [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)]
    variables = [*parameters, *outer.variables]
    for node in ast.walk(function):
        match node:
            case ast.Name(name, ast.Store()) | ast.alias(asname=str(name)) | ast.alias(name):
                variables.append(name)
            case ast.FunctionDef(name) | ast.ExceptHandler(name=str(name)) if node is not function:
                variables.append(name)
    variables = [name for name in dict.fromkeys(variables) if name != "_"]
    return Scope([name for name in parameters if name not in ("self", "cls")], variables)
