"""Deciding which globals of a test come from the student, and which the judge defines itself.

A student could replace anything in the notebook. So the judge executes its own copy of the
imports, given functions, given constants and earlier test statements that a test needs.
"""

import ast
import builtins
import functools
import importlib
from collections.abc import Iterable
from dataclasses import dataclass

from grader.analysis.statements import IMPORTS, Statement
from grader.model.notebook_tests import QuestionScope
from grader.notebooks.code import split_code
from grader.notebooks.model import SourceNotebook, SourceTest, TestedQuestion

_STATEFUL_LIBRARIES = ("matplotlib.pyplot", "pylab")  # They hold the student's figures.


@dataclass(eq=False)
class _Definition:
    """A statement that precedes the tests."""

    statement: Statement
    kind: str  # Of its cell.
    is_released: bool  # Whether students get it.


def list_read_names(tests: Iterable[SourceTest]) -> set[str]:
    """Return the globals that `tests` read or delete."""
    return {*_list_reads(statement) for statement in _split_tests(tests)}


def plan_scope(
    notebook: SourceNotebook, question: TestedQuestion, *, hidden: bool, trust_helpers: bool
) -> QuestionScope:
    """Return the scope of the public tests of `question`, and of its hidden ones if `hidden`.

    Without `trust_helpers`, the judge's own definitions are limited to imports.
    """
    tests = question.public + question.hidden * hidden
    definitions = _list_definitions(notebook, question, hidden=hidden)
    in_notebook = [d for d in definitions if d.kind != "test"]
    writers = {name: d for d in in_notebook for name in _list_writes(d.statement)}
    own_names = {*statement.bound_names for statement in _split_tests(tests)}
    answer_imports = _find_answer_imports(tests, writers)
    setup: set[_Definition] = set()
    student_names, local_names = set[str](), own_names - writers.keys()
    pending = sorted(list_read_names(tests))
    for name in pending:
        found = []
        if writer := writers.get(name):
            is_trusted = _is_library_import(writer.statement) and name not in answer_imports
            is_trusted |= trust_helpers and _is_given_helper(writer, name, in_notebook)
            found = [writer] if is_trusted else []
        elif name not in own_names or _is_read_first(name, tests):
            found = [d for d in definitions if d.kind == "test" and _is_changed(name, d.statement)]
            found = [
                d
                for d in found
                if trust_helpers or not d.is_released or _is_library_import(d.statement)
            ]
            found = found or [d for d in definitions if _is_star_imported(name, d.statement)][-1:]
        if found:
            local_names.add(name)
        elif writer or not (hasattr(builtins, name) or name in own_names):
            student_names.add(name)
        for definition in found:
            setup.add(definition)
            pending += sorted(_list_reads(definition.statement).difference(pending))
    statements = [d.statement.node for d in definitions if d in setup and d.statement.node]
    functions = [d.statement.names for d in in_notebook]
    shared = {*(names.deferred_reads | names.deferred_binds) for names in functions}
    return QuestionScope(
        question.name,
        [*map(ast.unparse, statements), *_list_submodule_imports(tests, statements, definitions)],
        sorted(student_names),
        sorted(local_names),
        sorted(shared & (own_names | {*pending})),
        notebook.hidden_prologue if hidden else notebook.public_prologue,
    )


def list_used_modules(notebook: SourceNotebook) -> set[str]:
    """Return the top-level modules that `notebook` uses outside its tests."""
    cells = (c for c in notebook.cells if c.cell_type == "code" and c.kind in ("given", "answer"))
    statements = [*split_code(cell.solved) for cell in cells]
    reads = {*_list_reads(statement) for statement in statements}
    return {
        path.partition(".")[0]
        for statement in statements
        if statement.is_star_import
        or not statement.bound_names
        or statement.bound_names & reads
        or not isinstance(statement.node, IMPORTS)
        for path in _list_imported_paths(statement.node)
    }


def _list_imported_paths(tree: ast.AST | None) -> list[str]:
    nodes = (node for node in ast.walk(tree or ast.Pass()) if isinstance(node, IMPORTS))
    return [getattr(node, "module", None) or alias.name for node in nodes for alias in node.names]


def _list_submodule_imports(
    tests: list[SourceTest], setup: list[ast.stmt], definitions: list[_Definition]
) -> list[str]:
    """Return imports without a name, because `import a.b` elsewhere makes `a.b` available."""
    nodes = [*setup, *(statement.node for statement in _split_tests(tests))]
    packages = {*_list_imported_paths(node) for node in nodes if isinstance(node, ast.Import)}
    paths = {*_list_imported_paths(d.statement.node) for d in definitions if d.is_released}
    submodules = (path for path in paths - packages if path.partition(".")[0] in packages)
    return [f"__import__({path!r})" for path in sorted(submodules)]


def _split_tests(tests: Iterable[SourceTest]) -> list[Statement]:
    return [*split_code(cell.source) for test in tests for cell in test.cells]


def _list_definitions(
    notebook: SourceNotebook, question: TestedQuestion, *, hidden: bool
) -> list[_Definition]:
    definitions = []
    earlier = notebook.questions[: notebook.questions.index(question)]
    for index in range(question.position + 1):
        for other in (other for other in earlier if other.position == index):
            # Only nbgrader's visible tests are also in the student's notebook.
            public = _split_tests(other.public)
            definitions += [_Definition(s, "test", notebook.tool == "nbgrader") for s in public]
            texts = {statement.text for statement in public}
            secret = (s for s in _split_tests(other.hidden * hidden) if s.text not in texts)
            definitions += [_Definition(statement, "test", False) for statement in secret]
        cell = notebook.cells[index] if index < question.position else None
        if cell and cell.cell_type == "code" and cell.kind in ("given", "answer"):
            released = {statement.text for statement in split_code(cell.released or "")}
            definitions += [
                _Definition(s, cell.kind, s.text in released) for s in split_code(cell.solved)
            ]
    return definitions


def _list_reads(statement: Statement) -> set[str]:
    nodes = ast.walk(statement.node) if statement.node else ()
    updated = {
        target.id
        for node in nodes
        for target in ([node.target] if isinstance(node, ast.AugAssign) else [node])
        if isinstance(target, ast.Name) and (target is not node or isinstance(target.ctx, ast.Del))
    }
    names = statement.names
    return names.reads | names.deferred_reads | updated & (names.binds | names.deferred_binds)


def _list_writes(statement: Statement) -> set[str]:
    return statement.bound_names | statement.names.deferred_binds


def _is_read_first(name: str, tests: list[SourceTest]) -> bool:
    """Return whether `tests` need an earlier value of `name`, which they also assign."""
    for statement in _split_tests(tests):
        if name in statement.bound_names:
            is_simple = isinstance(statement.node, ast.Assign | ast.AugAssign)
            return is_simple and name in _list_reads(statement)
        if name in statement.names.reads:
            return True
    return False


def _is_changed(name: str, statement: Statement) -> bool:
    """Return whether `statement` binds `name`, or is like `name.push(1)` or `name[0] = 1`."""
    target: ast.AST | None = None
    match statement.node:
        case ast.Expr(ast.Call(ast.Attribute() as target)) | ast.Assign([target]):
            while isinstance(target, ast.Attribute | ast.Subscript):
                target = target.value
    is_assertion = "assert" in statement.text.partition("(")[0]
    is_modified = isinstance(target, ast.Name) and target.id == name and not is_assertion
    return name in statement.bound_names or is_modified


def _is_library_import(statement: Statement) -> bool:
    node = statement.node
    if isinstance(node, ast.Try):  # An import with a fallback.
        return all(isinstance(child, IMPORTS) for child in node.body) and _has_only_imports(node)
    if not isinstance(node, IMPORTS):
        return False
    path = ".".join(filter(None, [getattr(node, "module", None), node.names[0].name]))
    return not path.startswith(_STATEFUL_LIBRARIES)


def _has_only_imports(node: ast.Try) -> bool:
    statements = (*handler.body for handler in node.handlers)
    return all(isinstance(child, (*IMPORTS, ast.Expr, ast.Pass)) for child in statements)


def _is_star_imported(name: str, statement: Statement) -> bool:
    node = statement.node
    if not (statement.is_star_import and isinstance(node, ast.ImportFrom) and node.module):
        return False
    exported = _list_exported_names(node.module)
    is_possible = not hasattr(builtins, name) if exported is None else name in exported
    return is_possible and _is_library_import(statement)


@functools.cache
def _list_exported_names(module_name: str) -> set[str] | None:
    """Return what `import *` binds, or None for a module of the course or a missing library."""
    try:
        module = importlib.import_module(module_name)
    except ImportError:
        return None
    return set(getattr(module, "__all__", None) or dir(module))


def _is_given_helper(definition: _Definition, name: str, others: list[_Definition]) -> bool:
    """Return whether `definition` is a given function without state, or a constant for tests."""
    statement = definition.statement
    if definition.kind != "given":
        return False
    if isinstance(statement.node, ast.FunctionDef):
        return not (statement.node.decorator_list or statement.names.deferred_binds)
    is_literal = isinstance(statement.node, ast.Assign) and not statement.names.reads - {"np"}
    is_unused = not any(name in _list_reads(other.statement) for other in others)
    return (
        is_literal and is_unused and not any(word in statement.text for word in ("random", "load"))
    )


def _find_answer_imports(tests: list[SourceTest], writers: dict[str, _Definition]) -> set[str]:
    """Return the imported names that are an answer, because a test reads no other answer."""
    found: set[str] = set()
    for test in tests:
        answers = {n: writers[n] for n in list_read_names([test]) & writers.keys()}
        answers = {n: d for n, d in answers.items() if not d.is_released}
        if all(_is_library_import(definition.statement) for definition in answers.values()):
            found |= answers.keys()
    return found
