"""Deciding from the source which modules and process state an ordinary test file needs."""

import ast
import copy
import doctest
import re
from collections.abc import Iterator
from pathlib import Path

from grader.analysis.interface import get_assigned_names, is_definition, parse_source
from grader.authoring.stubs import make_stubs
from grader.errors import GraderError
from grader.model.course import Course
from grader.testing.check_sources import get_checks_root, list_imported_names, read_check_sources
from grader.testing.recordings import DOCTESTS, RecordedTest, TestFile
from grader.testing.suites.environment import find_features
from grader.util.files import read_text

_MUTABLE_VALUES = (ast.List, ast.Dict, ast.Set, ast.Call, ast.ListComp, ast.DictComp)


def plan_test_file(course: Course, exercise: str, path: Path, *, trust_support: bool) -> TestFile:
    """Return the description of the test file `path` of `exercise`, as yet without its tests.

    If `trust_support`, the judge imports its own copy of each support module that has no state.
    """
    source = "\n".join(read_check_sources(course, path).values())
    root = get_checks_root(course, path)
    test_file = plan_modules(course, path, source, trust_support=trust_support)
    for directory in dict.fromkeys([path.parent, root, course.checks_dir]):
        names = [entry.stem for entry in directory.iterdir() if _is_module(entry)]
        test_file.local_modules += sorted(
            {*names} - {*test_file.remote_modules, *test_file.local_modules}
        )
    if (
        len([p for p in course.list_check_files(exercise, hidden=True) if p.is_relative_to(root)])
        > 1
    ):
        test_file.prefix = f"{path.relative_to(root).as_posix()}::"
    for name in re.findall(r"from +([\w.]+) +import +\*", source):
        if name.partition(".")[0] in test_file.remote_modules and (
            module := _find_module(course, name)
        ):
            _add_library_imports(test_file, name, parse_source(read_text(module), module), source)
            test_file.exports[name] = _list_exported_names(course, module, source)
    return test_file


def plan_doctests(course: Course, exercise: str, graded_names: list[str]) -> TestFile:
    """Return the description of the examples in the docstrings that students get for `exercise`."""
    tests, trees = [], {}
    for file, stub in make_stubs(course, exercise).items():
        module = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        trees[module] = ast.parse(stub)
        for name, docstring in _find_docstrings(trees[module], module):
            try:
                examples = doctest.DocTestParser().get_examples(docstring, name)
            except ValueError as error:
                raise GraderError(f"solutions/{file}: {error}") from error
            code = " ".join(e.source for e in examples if not e.options.get(doctest.SKIP))
            owner = name.removeprefix(f"{module}.")
            is_given = name != module and owner.partition(".")[0] not in graded_names
            if code and not (is_given and set(re.findall(r"\w+", code)).isdisjoint(graded_names)):
                points = course.settings.tests.find_points(f"{module}::{owner}".replace(".", "::"))
                test = RecordedTest(
                    name, f"examples of {owner}", 1 if points is None else points, [name]
                )
                test.module, test.docstring = module, docstring
                tests.append(test)
    source = "\n".join(
        line
        for test in tests
        for line in re.findall(r"(?m)^\s*(?:>>>|\.\.\.) (.*)", test.docstring)
    )
    test_file = plan_modules(course, course.root / DOCTESTS, source, trust_support=False)
    test_file.is_doctest, test_file.tests = True, list({test.name: test for test in tests}.values())
    for module, tree in trees.items():
        _add_library_imports(test_file, module, tree, source)
        test_file.exports[module] = _list_exported_names(
            course, course.solutions_dir / module, source, tree
        )
    return test_file


def plan_modules(course: Course, path: Path, source: str, *, trust_support: bool) -> TestFile:
    """Return which modules are the student's for the tests at `path`, which have `source`."""
    support = {p.relative_to(course.exercises_dir).parts[0] for p in course.support_paths}
    modules = [course.exercises_dir / name for name in sorted(support)]
    modules = [module for module in modules if _is_module(module)]
    trusted = [m.stem for m in modules if trust_support and _is_stateless(course, m)]
    remote = [*course.exercises, *(module.stem for module in modules if module.stem not in trusted)]
    return TestFile(
        path.relative_to(course.root).as_posix(), find_features(source), remote, trusted
    )


def _is_module(path: Path) -> bool:
    return path.stem.isidentifier() and (path.suffix == ".py" or any(path.rglob("*.py")))


def _is_stateless(course: Course, path: Path) -> bool:
    """Return whether two copies of the support module `path` would behave as one."""
    if path.is_dir():
        return False
    source = read_text(path)
    tree, imported = parse_source(source, path), list_imported_names(source)
    if any(name in course.exercises or (path.parent / f"{name}.py").exists() for name in imported):
        return False
    if any(isinstance(node, ast.ClassDef | ast.Global) for node in ast.walk(tree)):
        return False
    values = (getattr(node, "value", None) for node in tree.body if get_assigned_names(node))
    has_functions = any(map(is_definition, tree.body))
    return not (has_functions and any(isinstance(value, _MUTABLE_VALUES) for value in values))


def _find_module(course: Course, name: str) -> Path | None:
    bases = (
        directory.joinpath(*name.split("."))
        for directory in (course.solutions_dir, course.exercises_dir)
    )
    candidates = (
        path for base in bases for path in (base.with_suffix(".py"), base / "__init__.py")
    )
    return next(filter(Path.exists, candidates), None)


def _add_library_imports(test_file: TestFile, module: str, tree: ast.Module, source: str) -> None:
    """Add the library imports of `tree` whose names `source` mentions."""
    words, statements = {*re.findall(r"\w+", source), "*"}, []
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            for alias in node.names:
                library = (getattr(node, "module", None) or alias.name).partition(".")[0]
                is_library = library not in (*test_file.remote_modules, "__future__")
                if is_library and _get_bound_name(alias) in words:
                    statements.append(ast.unparse(copy.replace(node, names=[alias])))
    test_file.library_imports[module] = statements


def _list_exported_names(
    course: Course, path: Path, source: str, stub: ast.Module | None = None
) -> list[str]:
    """Return the globals of the module at `path`, or of its `stub`, that `source` mentions.

    Student code gets no other name into the tests, so it cannot shadow one that they use.
    """
    names = []
    for node in _walk_globals(stub or parse_source(read_text(path), path)):
        if get_assigned_names(node) == ["__all__"] and not stub:
            return [name for name in re.findall(r"\w+", ast.unparse(node))[1:] if name in source]
        names += [node.name] if is_definition(node) else get_assigned_names(node)
        if isinstance(node, ast.Import | ast.ImportFrom):
            names += map(_get_bound_name, node.names)
        if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
            relative = path.parent / f"{(node.module or '').replace('.', '/')}.py"
            if (
                other := relative
                if node.level and relative.exists()
                else _find_module(course, node.module or "")
            ):
                names += _list_exported_names(course, other, source)
            elif not node.level:
                names += dir(__import__(node.module or "", fromlist=["_"]))
    words = set(re.findall(r"(?<![\w.])\w+", source))
    return [name for name in dict.fromkeys(names) if name in words and (stub or name[0] != "_")]


def _walk_globals(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        is_main_guard = isinstance(child, ast.If) and "__name__" in ast.unparse(child.test)
        if isinstance(child, ast.stmt) and not is_main_guard:
            yield child
            yield from () if is_definition(child) else _walk_globals(child)


def _get_bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _find_docstrings(node: ast.AST, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(node, ast.Module) or is_definition(node):
        if docstring := ast.get_docstring(node, clean=False):
            yield name, docstring
        for child in node.body if isinstance(node, ast.Module | ast.ClassDef) else ():
            if is_definition(child):
                yield from _find_docstrings(child, f"{name}.{child.name}")
