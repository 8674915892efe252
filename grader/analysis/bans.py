"""Finding uses of banned or required modules, functions, methods, keywords and operators."""

import ast
import builtins
import importlib.util
import keyword
import pkgutil
import re
import unicodedata
from collections.abc import Collection, Iterator

from grader.analysis.statements import DEFINITIONS, IMPORTS, Statement, split_cell
from grader.model.submission import SourceCell

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_FOR_LOOPS = (ast.For, ast.AsyncFor)
_TRY = (ast.Try, ast.TryStar)
CONSTRUCTS: dict[str, tuple[type[ast.AST], ...]] = {
    "loop": (*_FOR_LOOPS, ast.While),
    "comprehension": _COMPREHENSIONS,
    "recursion": (),  # Found in the call graph.
    "for": (*_FOR_LOOPS, *_COMPREHENSIONS),
    "while": (ast.While,),
    "if": (ast.If, ast.IfExp),
    "match": (ast.Match,),
    "try": _TRY,
    "with": (ast.With, ast.AsyncWith),
    "yield": (ast.Yield, ast.YieldFrom),
    "import": IMPORTS,
    "lambda": (ast.Lambda,),
    "class": (ast.ClassDef,),
    "break": (ast.Break,),
    "continue": (ast.Continue,),
    "global": (ast.Global,),
    "nonlocal": (ast.Nonlocal,),
    "del": (ast.Delete,),
    "raise": (ast.Raise,),
    "assert": (ast.Assert,),
    "and": (ast.And,),
    "or": (ast.Or,),
    "not": (ast.Not, ast.NotIn, ast.IsNot),
    "in": (ast.In, ast.NotIn),
    "is": (ast.Is, ast.IsNot),
    "+": (ast.Add,),
    "-": (ast.Sub,),
    "*": (ast.Mult,),
    "/": (ast.Div,),
    "//": (ast.FloorDiv,),
    "%": (ast.Mod,),
    "**": (ast.Pow,),
    "@": (ast.MatMult,),
}
# Ways to reach a banned name without writing it.
_INDIRECT = ("importlib", "__import__", "builtins", "__builtins__", "eval", "exec", "sys.modules")
_COMMON_ALIASES = {"np": "numpy", "pd": "pandas", "plt": "matplotlib.pyplot", "tf": "tensorflow"}

type _Use = tuple[str, Statement, int]  # What is used, in which statement and on which line.


def explain_invalid_ban(ban: object) -> str | None:
    """Return why `ban` cannot be enforced, or None if it can."""
    if ban in tuple(CONSTRUCTS):
        return None
    parts = ban.removeprefix(".").split(".") if isinstance(ban, str) else [""]
    if not all(part.isidentifier() and not keyword.iskeyword(part) for part in parts):
        return f"Give a name such as 'numpy.sort' or '.sort', or one of: {' '.join(CONSTRUCTS)}"
    root, *attributes = parts
    if str(ban).startswith("."):
        return f"Give one attribute: '.{parts[-1]}'" if attributes else None
    if root in _COMMON_ALIASES:
        return f"Give the full module name: {'.'.join([_COMMON_ALIASES[root], *attributes])!r}"
    if attributes and hasattr(builtins, root):
        return f"The type of an object is not known in the source. Give '.{parts[-1]}'"
    if root.removesuffix("s") in CONSTRUCTS:
        return f"Give {root.removesuffix('s')!r}"
    if not attributes and not hasattr(builtins, root) and not importlib.util.find_spec(root):
        is_method = any(hasattr(kind, root) for kind in (list, str, dict, set))
        return f"For the method, give '.{root}'" if is_method else None
    if attributes and importlib.util.find_spec(root):
        try:
            pkgutil.resolve_name(str(ban))
        except AttributeError, ImportError:
            return f"{root} has no attribute {'.'.join(attributes)}. Check the spelling"
    return None


def find_violations(
    statements: list[Statement], bans: Collection[str], stub: str
) -> dict[str, str]:
    """Return the first use of each of `bans` in `statements`, except on lines given in `stub`."""
    text = unicodedata.normalize("NFKC", " ".join(statement.text for statement in statements))
    words = set(re.findall(r"\w+", text))
    names = [ban for ban in bans if ban not in CONSTRUCTS]
    suspects = [n for n in (*names, *_INDIRECT) if names and words >= set(n.strip(".").split("."))]
    uses = [*_find_constructs(statements, [ban for ban in bans if ban in CONSTRUCTS])]
    uses += _find_references(statements) if suspects else []
    violations: dict[str, str] = {}
    for used, statement, line in uses:
        matches = [name for name in suspects if f"{used}.".startswith(f"{name}.")]
        broken = names if set(matches) - set(names) else matches
        for ban in [used] if used in CONSTRUCTS and used in bans else broken:
            if ban not in violations and not _is_given(statement, line, stub):
                violations[ban] = f"{used} ({statement.location}, line {line})"
    return violations


def find_met_requirements(
    statements: list[Statement], requirements: Collection[str], stub: str
) -> list[str]:
    """Return those of `requirements` that `statements` use, outside the lines given in `stub`."""
    uses = [*_find_constructs(statements, [name for name in requirements if name in CONSTRUCTS])]
    if set(requirements) - CONSTRUCTS.keys():
        uses += _find_references(statements, calls_only=True)
    return [
        name
        for name in requirements
        if any(
            f"{used}.".startswith(f"{name}.") and not _is_given(statement, line, stub)
            for used, statement, line in uses
        )
    ]


def _is_given(statement: Statement, line: int, stub: str) -> bool:
    """Return whether the stub has the same code, in the definition of the same name."""
    given = (
        s for s in split_cell(SourceCell("stub", stub)) if s.names.binds == statement.names.binds
    )
    own = _find_headers(statement, line)
    return bool(own) and any(own <= _find_headers(other, None) for other in given)


def _find_headers(statement: Statement, line: int | None) -> set[str]:
    """Return the nested statements on `line` (default: all lines), each without its body."""
    headers = set()
    for node in ast.walk(statement.node) if statement.node else []:
        if isinstance(node, ast.stmt):
            body = getattr(node, "body", None)
            last_line = max(body[0].lineno - 1, node.lineno) if body else node.end_lineno or 0
            if line is None or node.lineno <= line <= last_line:
                headers.add(ast.unparse(node).partition("\n")[0])
    return headers


def _find_constructs(statements: list[Statement], constructs: list[str]) -> Iterator[_Use]:
    for statement in statements if constructs else []:
        for node in ast.walk(statement.node) if statement.node else []:
            parts = [node, getattr(node, "op", None), *getattr(node, "ops", [])]
            for construct in constructs if isinstance(node, ast.stmt | ast.expr) else []:
                if any(isinstance(part, CONSTRUCTS[construct]) for part in parts):
                    yield construct, statement, vars(node)["lineno"]
    if "recursion" in constructs:
        yield from _find_recursion(statements)


def _find_recursion(statements: list[Statement]) -> Iterator[_Use]:
    """Yield the calls that are on a cycle of functions or of methods called on `self`."""
    calls: dict[str, list[_Use]] = {}
    for statement in statements:
        for function in ast.walk(statement.node) if statement.node else []:
            match function:
                case ast.Assign([ast.Name(name)], ast.Lambda(arguments, body)):
                    function = ast.FunctionDef(name, arguments, [ast.Expr(body)])
            if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
                is_method = [argument.arg for argument in function.args.args[:1]] == ["self"]
                own = calls.setdefault("." * is_method + function.name, [])
                for node in ast.walk(function):
                    match node:
                        case ast.Call(ast.Name("map" | "filter"), [ast.Name(name), *_]) | ast.Call(
                            ast.Name(name)
                        ):
                            own.append((name, statement, node.lineno))
                        case ast.Call(ast.Attribute(receiver, name)) if _may_be_own(receiver):
                            own.append((f".{name}", statement, node.lineno))
    for caller, own in calls.items():
        for callee, statement, line in own:
            reachable = [callee]
            for name in reachable:
                reachable += {use[0] for use in calls.get(name, [])} - set(reachable)
            if caller in reachable:
                yield "recursion", statement, line


def _may_be_own(receiver: ast.expr) -> bool:
    """Return False for `super()`, whose method of the same name is another function."""
    return not isinstance(receiver, ast.Call)


def _find_references(statements: list[Statement], *, calls_only: bool = False) -> Iterator[_Use]:
    """Yield each external name in full, and `.sort` for the attribute `sort` of any object.

    With `calls_only`, yield the functions that are called or passed on, own functions included.
    """
    nodes = [(s, node) for s in statements if s.node for node in ast.walk(s.node)]
    own_names = {name for statement in statements for name in statement.names.binds}
    origins: dict[str, set[str]] = {}  # Alias -> the full names that it may stand for.
    star_prefixes: list[str] = []

    def resolve(node: ast.AST, statement: Statement) -> set[str]:
        match node:
            case ast.Attribute(value, attribute) | ast.Call(
                ast.Name("getattr"), [value, ast.Constant(str(attribute)), *_]
            ):
                return {f"{name}.{attribute}" for name in resolve(value, statement)}
            case ast.Name(name) if name in origins:
                return origins[name]
            case ast.Name(name) if name not in own_names:
                if name in statement.names.reads | statement.names.deferred_reads:
                    prefixes = [] if hasattr(builtins, name) else star_prefixes
                    return {prefix + name for prefix in ["", *prefixes]}
        return set()

    for statement, node in nodes:
        if isinstance(node, IMPORTS):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                if alias.name == "*":
                    star_prefixes.append(prefix)
                    continue
                root = alias.name.partition(".")[0]
                origin = prefix + (alias.name if alias.asname else root)
                origins.setdefault(alias.asname or root, set()).add(origin)
                is_use = not prefix or isinstance(statement.node, DEFINITIONS + IMPORTS)
                if is_use and not calls_only:
                    yield prefix + alias.name, statement, node.lineno
    for statement, node in nodes:
        for name, value in _find_assignments(node):
            if resolved := resolve(value, statement):
                origins[name] = origins.get(name, set()) | resolved
    if calls_only:
        nodes = [(s, part) for s, node in nodes for part in _list_called_nodes(node)]
    for statement, node in nodes:
        if calls_only and isinstance(node, ast.Name | ast.Attribute):
            # `helper`, `words.helper` and an imported `helper` are the same function of the course.
            names = {getattr(node, "attr", ""), *resolve(node, statement), getattr(node, "id", "")}
            for name in {name.rpartition(".")[2] for name in names} & own_names:
                yield name, statement, node.lineno
        if isinstance(node, ast.Name | ast.Attribute | ast.Call):
            for name in sorted(resolve(node, statement)):
                yield name, statement, node.lineno
        match node:
            case ast.Attribute(_, name) | ast.Call(
                ast.Name("getattr"), [_, ast.Constant(str(name)), *_]
            ):
                yield f".{name}", statement, node.lineno


def _list_called_nodes(node: ast.AST) -> list[ast.AST]:
    """Return the expressions that `node` calls, or passes to a function that may call them."""
    if isinstance(node, ast.Call):
        return [node.func, *node.args, *(keyword.value for keyword in node.keywords)]
    return list(getattr(node, "decorator_list", []))


def _find_assignments(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    """Yield each name that `node` binds to one expression, with that expression."""
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            yield from (
                (t.id, v) for t, v in zip(targets, values, strict=False) if isinstance(t, ast.Name)
            )
        case ast.Assign(targets, value):
            yield from ((target.id, value) for target in targets if isinstance(target, ast.Name))
        case ast.AnnAssign(ast.Name(name), value=ast.expr() as value) | ast.NamedExpr(
            ast.Name(name), value
        ):
            yield name, value
        case ast.arguments(defaults=defaults):
            parameters = [parameter.arg for parameter in node.posonlyargs + node.args]
            yield from zip(reversed(parameters), reversed(defaults), strict=False)
