"""Distinguishing a student's work from an untouched stub."""

import ast
from collections.abc import Collection
from itertools import pairwise

from grader.analysis.programs import is_program_name
from grader.analysis.statements import IMPORTS, Statement, split_program
from grader.model.submission import Program


class Draft:
    """The last definition of each name in `program`. Imports count if `include_imports`."""

    def __init__(self, program: Program, *, include_imports: bool = False) -> None:
        self._statements: dict[str, Statement] = {}
        self._has_star_import = False
        self._all_statements = split_program(program)
        for statement in self._all_statements:
            if include_imports or not isinstance(statement.node, IMPORTS):
                self._has_star_import |= statement.is_star_import
                for name in statement.bound_names:
                    # `accuracy = right / total` after a stub is not work on `accuracy`.
                    previous = self._statements.get(name)
                    if not (previous and previous.is_definition and _is_result(statement)):
                        self._statements[name] = statement

    def find_defined(self, names: Collection[str]) -> list[str]:
        """Return those of `names` that the program defines, even as a stub."""
        return [name for name in names if name in self._statements]

    def find_finished(self, names: Collection[str]) -> list[str]:
        """Return those of `names` that have no blank left to fill in."""
        return [
            name
            for name in names
            if (
                not _count_blanks(s) if (s := self._statements.get(name)) else self._has_star_import
            )
        ]

    def count_written(self, names: Collection[str]) -> int:
        """Return how many of `names` are finished, given that the program is their graded file."""
        is_written = not any(map(_count_blanks, self._all_statements))
        programs = filter(is_program_name, names if is_written else ())
        return len({*self.find_finished(names), *programs})

    def measure_progress(self, names: Collection[str]) -> tuple[int, int]:
        """Return a sort key for drafts with nothing finished: fewer blanks, then more code."""
        statements = [self._statements[name] for name in self.find_defined(names)]
        node_count = sum(1 for s in statements if s.node for _ in ast.walk(s.node))
        return -sum(map(_count_blanks, statements)), node_count


def _is_result(statement: Statement) -> bool:
    is_callable = any(word in statement.text for word in ("lambda", "partial(", "vectorize("))
    return isinstance(statement.node, ast.Assign) and not is_callable


def _count_blanks(statement: Statement) -> int:
    """Count `NAME = ...`, and each `raise NotImplementedError` that does not follow a return."""
    if not statement.node or "NotImplementedError" not in statement.text:
        value = getattr(statement.node, "value", None)
        return int(isinstance(value, ast.Constant) and value.value is ...)
    nodes = list(ast.walk(statement.node))
    blocks = (node.body for node in nodes if isinstance(node, ast.FunctionDef))
    unreachable = {b for block in blocks for a, b in pairwise(block) if isinstance(a, ast.Return)}
    blanks = ("raise NotImplementedError", "raise NotImplementedError()")
    raises = (node for node in nodes if isinstance(node, ast.Raise) and node not in unreachable)
    return sum(ast.unparse(node) in blanks for node in raises)
