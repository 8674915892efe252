"""Splitting source into top-level statements, so that a syntax error affects only its own."""

import ast
import re
import symtable
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from grader.model.submission import Program, SourceCell

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)

_CONTINUES_BLOCK = re.compile(r"[\s#)\]}]|$|(else|elif|except|finally)\b")
_ASYNC_KEYWORD = re.compile(r"\b(await|async)\b[ \t]*")
_UNFINISHED = re.compile("never closed|unterminated triple|unexpected EOF")
# Only for code that does not parse.
_DEFINED_NAME = re.compile(
    r"(?:@.*\n)*(?:async\s+)?(?:def|class)\s+(\w+)|(\w+)\s*(?::[^=\n]*)?=(?!=)"
)
_MAX_JOINED_BLOCKS = 200
_MAX_CACHED_CHARACTERS = 400_000  # A syntax tree takes about a hundred times the size of its text.

# `watch` and a kernel's judge see the same cells after every edit.
_cache: dict[SourceCell, list[Statement]] = {}
_cached_characters = 0


@dataclass
class GlobalNames:
    """The global names that a statement uses."""

    binds: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)  # When the statement is executed.
    deferred_binds: set[str] = field(default_factory=set)  # When one of its functions is called.
    deferred_reads: set[str] = field(default_factory=set)


@dataclass(eq=False)
class Statement:
    """One top-level statement, or one block of lines that has a syntax error."""

    location: str
    line: int
    text: str
    node: ast.stmt | None = None
    error: str = ""  # The syntax error, if `node` is None.

    @property
    def position(self) -> str:
        return f"{self.location}, line {self.line}"

    @property
    def is_definition(self) -> bool:
        """Whether it replaces a name unconditionally, as `def` and `class` do."""
        return isinstance(self.node, DEFINITIONS) or bool(self.error and self.names.binds)

    @property
    def is_star_import(self) -> bool:
        return isinstance(self.node, ast.ImportFrom) and self.node.names[0].name == "*"

    @property
    def bound_names(self) -> set[str]:
        """The global names that executing the statement binds."""
        return {self.node.name} if isinstance(self.node, DEFINITIONS) else self.names.binds

    @cached_property
    def names(self) -> GlobalNames:
        names = GlobalNames()
        if isinstance(self.node, IMPORTS):
            names.binds = {a.asname or a.name.partition(".")[0] for a in self.node.names} - {"*"}
            return names
        try:
            # `symtable` has no flag for top-level await, and neither keyword affects a scope.
            text = _ASYNC_KEYWORD.sub("", self.text)
            table = symtable.symtable(text, self.location, "exec")
        except PARSE_ERRORS:
            match = _DEFINED_NAME.match(self.text)
            return GlobalNames({match[1] or match[2]} if match else set())
        _collect_names(table, names, is_deferred=False)
        return names


def split_program(program: Program) -> list[Statement]:
    """Return the statements of all cells of `program`, in order."""
    return [statement for cell in program.cells for statement in split_cell(cell)]


def split_cell(cell: SourceCell) -> list[Statement]:
    """Return the statements of `cell`. `import a, b` gives one statement for each name."""
    global _cached_characters
    if cell not in _cache:
        if _cached_characters > _MAX_CACHED_CHARACTERS:
            _cache.clear()
            _cached_characters = 0
        _cached_characters += len(cell.text) + 100
        try:
            _cache[cell] = list(_make_statements(cell, cell.text, ast.parse(cell.text), 0))
        except PARSE_ERRORS:
            _cache[cell] = list(_parse_blocks(cell))
    return _cache[cell]


def get_first_line(node: ast.stmt) -> int:
    """Return the line on which `node` starts, including its decorators."""
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


def is_main_guard(node: ast.AST | None) -> bool:
    """Return whether `node` is `if __name__ == "__main__":`."""
    match node:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])):
            return True
    return False


def describe_syntax_error(error: Exception, line_offset: int = 0) -> str:
    """Return the message for `error`, with `line_offset` added to the lines that it names."""
    reason = error.msg if isinstance(error, SyntaxError) else "this code cannot be parsed"
    reason = re.sub(r"line (\d+)", lambda match: f"line {int(match[1]) + line_offset}", reason)
    return f"syntax error: {reason}"


def _collect_names(table: symtable.SymbolTable, names: GlobalNames, *, is_deferred: bool) -> None:
    for symbol in table.get_symbols():
        if symbol.is_global() and not symbol.is_comp_iter():
            if symbol.is_assigned() or symbol.is_imported():
                (names.deferred_binds if is_deferred else names.binds).add(symbol.get_name())
            if symbol.is_referenced():
                (names.deferred_reads if is_deferred else names.reads).add(symbol.get_name())
    for child in table.get_children():
        if child.get_type() != "annotation":
            is_function = child.get_type() == "function"
            _collect_names(child, names, is_deferred=is_deferred or is_function)


def _make_statements(
    cell: SourceCell, text: str, tree: ast.Module, line_offset: int
) -> Iterator[Statement]:
    lines = text.encode(errors="replace").split(b"\n")
    for node in tree.body:
        own_lines = lines[get_first_line(node) - 1 : node.end_lineno]
        own_lines[-1] = own_lines[-1][: node.end_col_offset]
        source = b"\n".join(own_lines)[node.col_offset :].decode(errors="replace")
        if line_offset:
            ast.increment_lineno(node, line_offset)
        parts = [node]
        if isinstance(node, IMPORTS) and len(node.names) > 1:
            parts = [node.__replace__(names=[alias]) for alias in node.names]
        yield from (Statement(cell.location, node.lineno, source, part) for part in parts)


def _parse_blocks(cell: SourceCell) -> Iterator[Statement]:
    lines = cell.text.split("\n")
    starts = [0, *_find_block_starts(lines), len(lines)]
    block = 0
    while block < len(starts) - 1:
        offset = starts[block]
        first_error: Exception | None = None
        # A string or bracket may span lines that look like the start of a block.
        for end in range(block + 1, min(len(starts), block + _MAX_JOINED_BLOCKS)):
            try:
                text, tree = _parse_block("\n".join(lines[offset : starts[end]]) + "\n")
            except PARSE_ERRORS as error:
                first_error = first_error or error
                if _UNFINISHED.search(str(error)):
                    continue
                break
            yield from _make_statements(cell, text, tree, offset)
            first_error, block = None, end
            break
        if first_error:
            block += 1
            line = offset + (getattr(first_error, "lineno", None) or 1)
            text = "\n".join(lines[offset : starts[block]])
            yield Statement(
                cell.location, line, text, error=describe_syntax_error(first_error, offset)
            )


def _find_block_starts(lines: list[str]) -> Iterator[int]:
    is_decorated = lines[0].startswith("@")
    for index, line in enumerate(lines[1:], 1):
        if not _CONTINUES_BLOCK.match(line):
            if not is_decorated:
                yield index
            is_decorated = line.startswith("@")


def _parse_block(text: str) -> tuple[str, ast.Module]:
    try:
        return text, ast.parse(text)
    except IndentationError:
        if "\t" not in text:
            raise
        # Tabs typed into a stub that uses spaces: accept them if only one tab width parses.
        candidates = {}
        for width in (4, 8):
            expanded = _expand_indents(text, width)
            try:
                tree = ast.parse(expanded)
            except SyntaxError:
                continue
            candidates[ast.dump(tree)] = expanded, tree
        if len(candidates) != 1:
            raise
        return candidates.popitem()[1]


def _expand_indents(text: str, width: int) -> str:
    return re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(width), text)
