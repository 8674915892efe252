"""An estimate of the statements that a name depends on.

It determines messages and the scope of bans. It never determines which statements are executed.
"""

import ast
import builtins
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from grader.analysis.file_selection import get_module_name
from grader.analysis.programs import is_program_name
from grader.analysis.statements import DEFINITIONS, IMPORTS, Statement, is_main_guard, split_program
from grader.model.submission import Program, SourceCell, Submission

# Names through which code can read state that its source does not name.
_INDIRECT_ACCESS = {"globals", "vars", "locals", "eval", "exec", "getattr", "open", "sys", "os"}
# Calls that only create a value.
_CONSTRUCTOR = re.compile(
    r"(np|numpy)\.(array|asarray|zeros|ones|full|eye|arange|linspace|random\.default_rng)"
    r"|dict|list|set|frozenset|tuple|range|len|int|float|str"
)


class ModuleIndex:
    """The statements of one program, indexed by the global names that they change."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.statements = split_program(program)

    @cached_property
    def writers(self) -> dict[str, list[int]]:
        """For each name, the indexes of the statements that bind it or modify its value."""
        imported = {
            n for s in self.statements if isinstance(s.node, IMPORTS) for n in s.names.binds
        }
        writers: dict[str, list[int]] = {}
        for index, statement in enumerate(self.statements):
            if self.program.notebook or not _is_skipped_on_import(statement):
                names = statement.names.binds | statement.names.deferred_binds
                for name in names | set(_find_modified_names(statement)) - imported:
                    writers.setdefault(name, []).append(index)
        return writers

    @cached_property
    def star_imports(self) -> list[int]:
        return [index for index, s in enumerate(self.statements) if s.is_star_import]

    def find_dependencies(self, names: Iterable[str]) -> list[Statement]:
        """Return the statements that give `names` their final values, in order."""
        end = len(self.statements)
        pending = [(name, end) for name in names]
        found: set[int] = set()
        if any(is_program_name(name) for name, _ in pending):
            found = {i for i, s in enumerate(self.statements) if not _is_plain_function(s)}
            used_names = (self.statements[index].names for index in found)
            pending += [(n, end) for used in used_names for n in used.reads | used.deferred_reads]
        while pending:
            for index in set(self._find_writers(*pending.pop())) - found:
                found.add(index)
                used = self.statements[index].names
                pending += [(name, index) for name in used.reads]
                pending += [(name, end) for name in used.deferred_reads]
        return [self.statements[index] for index in sorted(found)]

    def _find_writers(self, name: str, before: int) -> Iterator[int]:
        if name not in self.writers and not hasattr(builtins, name):
            yield from self.star_imports
        for index in reversed(self.writers.get(name, [])):
            statement = self.statements[index]
            if index < before:
                yield index
                if statement.is_definition and name in statement.names.binds:
                    return


class DependencyGraph:
    """The dependencies within and between the programs of one submission."""

    def __init__(self, submission: Submission) -> None:
        self.submission = submission
        self._indexes: dict[str, ModuleIndex] = {}
        self._files_by_module = {get_module_name(file): file for file in submission.programs}
        self._files_by_module |= submission.exercises

    def get_index(self, file: str) -> ModuleIndex:
        """Return the index of the program at the path `file`."""
        if file not in self._indexes:
            self._indexes[file] = ModuleIndex(self.submission.programs[file])
        return self._indexes[file]

    def append_cells(self, file: str, cells: list[SourceCell]) -> None:
        """Add `cells` to the program at the path `file`."""
        self.submission.programs[file].cells.extend(cells)
        self._indexes.pop(file, None)

    def find_dependencies(self, file: str, names: Iterable[str]) -> list[Statement]:
        """Return the statements that `names` of `file` depend on, in any of the programs."""
        found: dict[Statement, None] = {}
        pending = [(file, set(names))]
        while pending:
            file, names = pending.pop()
            statements = self.get_index(file).find_dependencies(names)
            if any(statement not in found for statement in statements):
                found |= dict.fromkeys(statements)
                if imported := {f for s in statements for f in self._find_imported_files(s)}:
                    words = {*names, *re.findall(r"\w+", " ".join(s.text for s in statements))}
                    words = {word for word in words if not is_program_name(word)}
                    pending += [(other, words) for other in sorted(imported)]
        return list(found)

    def _find_imported_files(self, statement: Statement) -> Iterator[str]:
        text = statement.text
        if (
            statement.node
            and "import" in text
            and any(name in text for name in self._files_by_module)
        ):
            for node in ast.walk(statement.node):
                if isinstance(node, IMPORTS):
                    dotted = [getattr(node, "module", None) or "", *(a.name for a in node.names)]
                    modules = ".".join(dotted).split(".")
                    yield from filter(None, map(self._files_by_module.get, modules))


def is_declaration(node: ast.AST | None, *, is_main: bool) -> bool:
    """Return whether executing `node` can only bind names. `is_main` says if a main guard runs."""
    match node:
        case None | ast.Import() | ast.ImportFrom() | ast.Pass() | ast.TypeAlias():
            return True
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            parts = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
            return all(map(_is_builtin_decorator, node.decorator_list)) and _has_no_effect(parts)
        case ast.ClassDef(decorator_list=[], keywords=[]):
            members = (is_declaration(member, is_main=is_main) for member in node.body)
            return _has_no_effect(node.bases) and all(members)
        case ast.Assign([ast.Name()]) | ast.AnnAssign(ast.Name()) | ast.Expr():
            return _has_no_effect(filter(None, [node.value]))
        case ast.If(orelse=[]):
            return is_main_guard(node) and not is_main
    return False


def is_stateless(statements: list[Statement]) -> bool:
    """Return whether `statements` are only functions, imports and constants that need no others."""
    reads = {n for s in statements for n in s.names.reads | s.names.deferred_reads}
    unresolved = reads - vars(builtins).keys() - {n for s in statements for n in s.names.binds}
    if not statements or unresolved or reads & _INDIRECT_ACCESS:
        return False
    for statement in statements:
        match statement.node:
            case ast.Import() | ast.ImportFrom() | ast.Assign([ast.Name()], ast.Constant()):
                continue
            case ast.FunctionDef(decorator_list=[]) as node if not statement.names.deferred_binds:
                if all(isinstance(default, ast.Constant) for default in node.args.defaults):
                    continue
        return False
    return True


def _is_plain_function(statement: Statement) -> bool:
    return isinstance(statement.node, ast.FunctionDef) and not statement.node.decorator_list


def _is_skipped_on_import(statement: Statement) -> bool:
    return is_main_guard(statement.node) and not getattr(statement.node, "orelse", None)


def _is_builtin_decorator(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id in ("property", "classmethod", "staticmethod")


def _has_no_effect(expressions: Iterable[ast.expr]) -> bool:
    nodes = (node for expression in expressions for node in ast.walk(expression))
    return not any(
        isinstance(node, ast.Await)
        or (isinstance(node, ast.Call) and not _CONSTRUCTOR.fullmatch(ast.unparse(node.func)))
        for node in nodes
    )


def _find_modified_names(statement: Statement) -> Iterator[str]:
    """Yield `x` for `x[0] = 1`, `x.y = 1` and the expression statement `x.append(1)`."""
    if statement.node is None or isinstance(statement.node, DEFINITIONS + IMPORTS):
        return
    for node in ast.walk(statement.node):
        match node:
            case (
                ast.Expr(ast.Call(ast.Attribute(target)))
                | ast.Attribute(target, ctx=ast.Store())
                | ast.Subscript(target, ctx=ast.Store())
            ):
                while isinstance(target, ast.Attribute | ast.Subscript):
                    target = target.value
                if isinstance(target, ast.Name):
                    yield target.id
