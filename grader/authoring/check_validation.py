"""Static detection of checks that cannot fail, or that pytest would not run."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from grader.analysis.interface import parse_source
from grader.errors import GraderError
from grader.model.course import Course
from grader.testing.collection import Check, CheckCollection
from grader.util.files import read_text

type Function = ast.FunctionDef | ast.AsyncFunctionDef

_ASSERTION = re.compile(r"_*assert.*|fail|skip|xfail|raises|warns|Raises.*|assume|reject")
_PREDICATE = re.compile(r"allclose|isclose|array_equal|array_equiv|equals|isinstance|all|any")
_EXCEPTION = re.compile(r"AssertionError|Exception|ValueError")
_CATCHES_ASSERTIONS = re.compile(r"\b(AssertionError|Exception|BaseException)\b")
_NEVER_FAILS = {"note", "event", "target", "observe", "approx"}
_NEVER_FAILS |= {"run_program", "call_with_input", "get_figures"}


def validate_collection(course: Course, collection: CheckCollection) -> None:
    """Raise GraderError if `collection` dropped a test, or has a check that cannot fail."""
    if collection.dropped:
        raise GraderError(collection.dropped[0])
    validate_checks(course, collection.checks)


def validate_checks(course: Course, checks: list[Check]) -> None:
    """Raise GraderError if one of `checks` would accept any result."""
    paths = [*course.checks_dir.rglob("*.py"), *course.hidden_checks_dir.rglob("*.py")]
    own_paths = {check.items[0].path for check in checks}
    functions = {
        path: _find_functions(path)
        for path in paths
        if path in own_paths or not path.name.startswith(("test_", "."))
    }
    for check in checks:
        item = check.items[0]
        helpers = defaultdict(list)
        for path, definitions in functions.items():
            for function, _ in definitions if path == item.path or path not in own_paths else []:
                helpers[function.name].append(function)
        own = [f for f, name in functions.get(item.path, []) if name == check.name]
        if len(own) > 1:
            raise GraderError(
                f"{check.label} is defined on lines {own[0].lineno} and {own[1].lineno}, so the "
                "first definition never runs. Rename one of them."
            )
        if not check.hidden and any(map(_needs_solutions, (*ast.walk(f) for f in own))):
            raise GraderError(
                f"{check.label} runs tests against a reference, which students do not have. "
                "Move it to solutions/checks/."
            )
        candidates = own or helpers[item.originalname]  # Inherited or imported.
        if len(candidates) == 1 and (problem := _find_problem(candidates[0], helpers)):
            raise GraderError(f"{check.label} cannot fail on a wrong result: {problem}")


def _needs_solutions(node: ast.AST) -> bool:
    """Return whether `node` runs a student's tests against a reference or a known mistake."""
    is_call = _get_callee(node) in ("assert_tests_pass", "assert_tests_detect")
    return is_call and isinstance(node, ast.Call) and len(node.args) + len(node.keywords) > 1


def _find_functions(path: Path) -> list[tuple[Function, str]]:
    """Return the functions in `path`, each with its pytest name if it can be a test."""
    module = parse_source(read_text(path), path)
    names: dict[ast.AST, str] = {module: ""}
    for node in ast.walk(module):
        if node in names and isinstance(node, ast.Module | ast.ClassDef):
            for child in node.body:
                names[child] = f"{names[node]}::{getattr(child, 'name', '')}"
    return [
        (node, names.get(node, "").removeprefix("::"))
        for node in ast.walk(module)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    ]


def _find_problem(test: Function, helpers: dict[str, list[Function]]) -> str | None:
    if isinstance(test, ast.AsyncFunctionDef):
        return "the body of an `async def` never runs. Use `def`."
    for node in _walk_scope(test):
        if isinstance(node, ast.Yield | ast.YieldFrom):
            return _explain(node, "makes it a generator, whose body never runs. Use `assert`")
        if isinstance(node, ast.Return) and node.value and _is_condition(node.value):
            return _explain(node, "returns a condition, which is ignored. Use `assert`")
    analysis = _Analysis(helpers)
    analysis.visit_function(test, {"student"}, False)
    for parameter in test.args.args:  # A fixture can assert too.
        for fixture in helpers.get(parameter.arg, []):
            analysis.visit_function(fixture, set(), False)
    problems = analysis.errors or ([] if analysis.has_assertion else analysis.suspects)
    return problems[0] if problems else None


@dataclass
class _Analysis:
    """A traversal of a test and its helpers. A test that only calls the student's code is valid."""

    helpers: dict[str, list[Function]]
    has_assertion: bool = False
    errors: list[str] = field(default_factory=list)
    suspects: list[str] = field(default_factory=list)  # Errors unless the test has an assertion.
    visited: set[tuple[Function, bool]] = field(default_factory=set)

    def visit_function(self, function: Function, sources: set[str], is_caught: bool) -> None:
        """`sources` names the variables that hold the student's module or results."""
        if (function, is_caught) in self.visited:
            return
        self.visited.add((function, is_caught))
        for node in _walk_scope(function):
            if isinstance(node, ast.Assign) and _get_names(node.value) & sources:
                sources = sources.union(*map(_get_names, node.targets))
        self.visit_block(function.body, sources, is_caught, False)
        for node in ast.walk(function):
            if _is_assertion(node):
                self.suspects.append(_explain(node, "never runs. Make it reachable"))
        for node in ast.walk(function):
            if isinstance(node, ast.expr) and _is_condition(node) and _get_names(node) & sources:
                self.suspects.append(_explain(node, "is never asserted. Use `assert`"))
            elif isinstance(node, ast.Name) and node.id == "reference":
                self.suspects.append(_explain(node, "is never compared. Use `assert`"))

    def visit_block(
        self, nodes: list[ast.stmt], sources: set[str], is_caught: bool, may_raise: bool
    ) -> None:
        for node in nodes:
            self.visit(node, sources, is_caught, may_raise)
            if isinstance(node, ast.Return | ast.Continue | ast.Break):
                break

    def visit(self, node: ast.AST, sources: set[str], is_caught: bool, may_raise: bool) -> None:
        """`is_caught`: an AssertionError is discarded here. `may_raise`: an error is under test."""
        state = (sources, is_caught, may_raise)
        match node:
            case ast.FunctionDef(decorator_list=[]) | ast.AsyncFunctionDef():
                return  # Visited where its name is used.
            case ast.Assert(test) if _is_always_true(test):
                problem = _explain(node, "is always true. Write `assert condition, message`")
                (self.suspects if isinstance(test, ast.Constant) else self.errors).append(problem)
                return
            case ast.Expr(value) if not may_raise and (reason := _explain_unused(value)):
                self.errors.append(_explain(node, reason))
            case ast.If(ast.Constant(value)) | ast.While(ast.Constant(value)):
                return self.visit_block(node.body if value else node.orelse, *state)
            case ast.For(iter=ast.List([]) | ast.Tuple([])):
                return self.visit_block(node.orelse, *state)
            case ast.Try(body, handlers, orelse, finalbody):
                catches = any(map(_discards_assertions, handlers))
                catches |= any(isinstance(last, ast.Return) for last in finalbody)
                self.visit_block(body, sources, is_caught or catches, True)
                for block in (*(handler.body for handler in handlers), orelse, finalbody):
                    self.visit_block(block, *state)
                return
            case ast.With(items, body):
                managers = " ".join(ast.unparse(item) for item in items)
                catches = "suppress(" in managers and bool(_CATCHES_ASSERTIONS.search(managers))
                if re.search(r"raises\((Base)?Exception\)", managers) and _is_assertion(body[-1]):
                    problem = "is caught by `raises(Exception)`. Move it out of the block"
                    self.errors.append(_explain(body[-1], problem))
                for item in items:
                    self.visit(item, *state)
                return self.visit_block(body, sources, is_caught or catches, True)
            case ast.Call(args=[ast.Name(left), ast.Name(right)]) if left == right:
                if _is_assertion(node):
                    self.errors.append(_explain(node, "compares a value with itself"))
            case ast.Assert(ast.Compare(ast.Name(left), [ast.Eq()], [ast.Name(right)])):
                if left == right:  # Valid beside other assertions, as a test of `__eq__`.
                    self.suspects.append(_explain(node, "compares a value with itself"))
                    return
        name = _get_callee(node) or (node.id if isinstance(node, ast.Name) else "")
        is_student = isinstance(node, ast.Call) and _get_names(node.func) & {*sources, "reference"}
        helpers = [] if is_student else self.helpers.get(name, [])
        for helper in helpers:
            parameters = {parameter.arg for parameter in helper.args.args}
            tainted = parameters if _get_names(node) & sources else set()
            self.visit_function(helper, tainted | {"student"}, is_caught)
        if not (helpers or is_student) and (_is_assertion(node) or _is_unknown_call(node)):
            # pytest's outcomes are not Exceptions.
            self.has_assertion |= not is_caught or name in ("fail", "skip", "raises")
        if is_caught and (_is_assertion(node) or is_student):
            problem = _explain(node, "has its failure discarded. Do not catch the exception")
            self.suspects.insert(0, problem)
        for child in ast.iter_child_nodes(node):
            self.visit(child, *state)


def _explain(node: ast.AST, problem: str) -> str:
    return f"`{ast.unparse(node)[:80]}` on line {getattr(node, 'lineno', 0)} {problem}."


def _explain_unused(value: ast.expr) -> str | None:
    """Return why the expression statement `value` is a mistake, if it is one."""
    if _is_condition(value):
        return "discards its result. Put `assert` before it"
    if _EXCEPTION.fullmatch(_get_callee(value)):
        return "is never raised. Put `raise` before it"
    if isinstance(value, ast.Call) and _get_callee(value) == "raises" and len(value.args) == 1:
        return "has no effect. Use it in a `with` statement"
    if isinstance(value, ast.GeneratorExp):
        return "is a generator that never runs. Use a `for` statement"
    return None


def _walk_scope(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            yield child
            yield from _walk_scope(child)


def _get_names(node: ast.AST) -> set[str]:
    return {child.id for child in ast.walk(node) if isinstance(child, ast.Name)}


def _get_callee(node: ast.AST) -> str:
    match node:
        case ast.Call(ast.Attribute(ast.Name("student" | "reference"))):
            return ""
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name
    return ""


def _is_assertion(node: ast.AST) -> bool:
    return isinstance(node, ast.Assert | ast.Raise) or bool(_ASSERTION.fullmatch(_get_callee(node)))


def _is_unknown_call(node: ast.AST) -> bool:
    """Return whether `node` calls an alias or an imported function, which may assert."""
    match node:
        case ast.Call(ast.Name(name)):
            return not (name in vars(builtins) or name in _NEVER_FAILS or _is_condition(node))
    return False


def _is_condition(node: ast.expr) -> bool:
    match node:
        case ast.Compare() | ast.UnaryOp(ast.Not()):
            return True
        case ast.BoolOp(values=[*_, inner]) | ast.Tuple([inner, *_]):
            return _is_condition(inner)
        case ast.Call(ast.Attribute(ast.Name(), "all" | "any"), []):
            return False  # Possibly a method of the student's object.
    return bool(_PREDICATE.fullmatch(_get_callee(node)))


def _is_always_true(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value):
            return bool(value)
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            return any(not isinstance(item, ast.Starred) for item in items)
        case ast.JoinedStr(items):
            return any(map(_is_always_true, items))
        case ast.BoolOp(operator, items):
            return (any if isinstance(operator, ast.Or) else all)(map(_is_always_true, items))
        case ast.ListComp(item, loops):
            return _is_condition(item) and not any(loop.ifs for loop in loops)
        case ast.Attribute(ast.Compare(), "all" | "any") | ast.Lambda() | ast.GeneratorExp():
            return True
    return False


def _discards_assertions(handler: ast.ExceptHandler) -> bool:
    catches = not handler.type or _CATCHES_ASSERTIONS.search(ast.unparse(handler.type))
    return bool(catches) and not any(map(_is_assertion, ast.walk(handler)))
