"""Small automatic changes to a reference, which the checks must detect."""

import ast
import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from grader.analysis.interface import (
    Interface,
    ReferenceSource,
    get_assigned_names,
    is_definition,
    is_public,
)
from grader.analysis.mutations import generate_replacements, walk_mutable


@dataclass
class Mutant:
    """The reference with one change in `function`."""

    function: str
    line: int
    original: str  # The lines that differ.
    changed: str
    text: str  # The whole module.

    def format_diff(self, source: ReferenceSource) -> str:
        """Return a unified diff from `source` to this mutant."""
        name = f"solutions/{source.path.name}"
        lines = difflib.unified_diff(
            source.lines, self.text.split("\n"), name, name, n=1, lineterm=""
        )
        return "\n".join(lines)


def generate_mutants(source: ReferenceSource, interface: Interface) -> Iterator[Mutant]:
    """Yield each distinct mutant of the code in `source`, with `interface`, that students write."""
    seen = {source.text}
    for statement_node in source.tree.body:
        names = [statement_node.name] if is_definition(statement_node) else []
        names += get_assigned_names(statement_node)
        nodes = _iter_student_nodes(statement_node, source)
        if interface.is_program and not set(names) & set(interface.graded):
            names, nodes = interface.graded[-1:], _iter_program_nodes(statement_node, source)
            if getattr(statement_node, "name", "").startswith(("test_", "Test")):
                continue  # A changed test is not a wrong one.
        prompts = _find_prompt_nodes(statement_node)
        for node in (node for node in nodes if node not in prompts):
            for replacement in generate_replacements(node):
                mutant = _apply_replacement(source, node, replacement)
                if mutant and mutant.text not in seen:
                    seen.add(mutant.text)
                    mutant.function = names[0]
                    yield mutant


def _find_prompt_nodes(statement_node: ast.stmt) -> set[ast.AST]:
    """Return the nodes of the arguments of `input`, which a check is free to ignore."""
    calls = (node for node in ast.walk(statement_node) if isinstance(node, ast.Call))
    prompts = [*call.args for call in calls if getattr(call.func, "id", "") == "input"]
    return {*ast.walk(prompt) for prompt in prompts}


def _iter_program_nodes(statement_node: ast.stmt, source: ReferenceSource) -> Iterator[Any]:
    """Yield the nodes that the stub of a program omits."""
    for node in walk_mutable(statement_node):
        line = getattr(node, "lineno", 0)
        if (
            source.is_in_solution_region(line)
            if source.solution_regions
            else not source.is_given(statement_node)
        ):
            yield node


def _iter_student_nodes(statement_node: ast.stmt, source: ReferenceSource) -> Iterator[Any]:
    """Yield the nodes that a stub omits."""
    if isinstance(statement_node, ast.ClassDef) and not source.is_given(statement_node):
        for member in statement_node.body:
            yield from _iter_student_nodes(member, source)
    elif is_definition(statement_node):
        nodes = [node for statement in statement_node.body for node in walk_mutable(statement)]
        marked = [
            node for node in nodes if source.is_in_solution_region(getattr(node, "lineno", 0))
        ]
        yield from marked or ([] if source.is_given(statement_node) else nodes)
    elif (names := get_assigned_names(statement_node)) and (
        source.is_in_solution_region(statement_node.lineno) or not any(map(is_public, names))
    ):
        yield from walk_mutable(statement_node)


def _apply_replacement(source: ReferenceSource, node: Any, replacement: ast.AST) -> Mutant | None:
    first, last = node.lineno - 1, node.end_lineno
    before = source.lines[first].encode()[: node.col_offset].decode()
    after = source.lines[last - 1].encode()[node.end_col_offset :].decode()
    code = ast.unparse(replacement)
    forms = [code] if isinstance(node, ast.stmt) else [f"({code})", code]
    mutant, bytecode = None, None
    for form in forms:  # Keep the parentheses only if they change the bytecode.
        line = before + form + after
        text = "\n".join([*source.lines[:first], line, *source.lines[last:]])
        try:
            compiled = compile(text, "mutant", "exec", dont_inherit=True)
        except SyntaxError:
            break
        if bytecode not in (None, _strip_positions(compiled)):
            break
        bytecode = _strip_positions(compiled)
        original = " ".join(part.strip() for part in source.lines[first:last])
        mutant = Mutant("", node.lineno, original, line.strip(), text)
    return mutant


def _strip_positions(code: Any) -> Any:
    """Return the bytecode, names and constants of `code`, without source positions."""
    if not hasattr(code, "co_code"):
        return repr(code)
    return (code.co_code, code.co_names, list(map(_strip_positions, code.co_consts)))
