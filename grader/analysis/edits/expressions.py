"""Edits that replace one expression."""

import ast
import copy
import difflib
import itertools
from collections.abc import Iterator
from typing import Any

from grader.analysis.edits.source import LIKELY, POSSIBLE, UNLIKELY, Edit, EditableSource
from grader.analysis.mutations import generate_replacements

type _Option = tuple[str, str, int]  # The new code, the advice and the cost.

_COMPARISON = "check the comparison"
_CONDITION = "check the condition"
_ARITHMETIC = "check the arithmetic"
_CONSTANT = "check the constant"
_OFF_BY_ONE = "check for an off-by-one error"
_VARIABLE = "check which variable is used"
_INDEX = "check the indexing"
_BRACKETS = "check the kind of brackets"
_CALL = "check which function is called"
_ARGUMENTS = "check the arguments of the call"
_TYPE = "check the type of the value"
_LOOP = "check what the loop runs over"
_ORDER = "check the order of the values"
_SHAPE = "check the shapes and axes"
_FACTOR = "check the signs and factors"
_MISSING_TERM = "check for a missing term or factor"
_COPY = "check whether this needs a copy"

_MUTATION_ADVICE = {
    **{ast.Compare: _COMPARISON, ast.BoolOp: _CONDITION, ast.Constant: _CONSTANT},
    **{ast.BinOp: _ARITHMETIC, ast.UnaryOp: _FACTOR, ast.Attribute: _SHAPE, ast.Call: _CALL},
}
_COMPARISONS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)
_SIMILAR_FUNCTIONS = [
    group.split()
    for group in (
        *("min max sum len", "sum mean", "append extend add", "remove pop", "int float round"),
        *("list tuple set sorted", "floor ceil", "argmin argmax argsort", "sort argsort"),
        *("min argmin", "max argmax", "max maximum", "min minimum", "dot outer multiply"),
        *("strip lstrip rstrip", "lower upper title capitalize", "keys values items"),
        *("find rfind index count", "startswith endswith", "isalpha isalnum isdigit"),
        *("isupper islower", "sin cos tan", "log log2 log10 exp", "std var", "sqrt abs square"),
        *("hstack vstack column_stack", "mean median", "sort reverse", "union intersection"),
    )
]
_REDUCTIONS = {"sum", "mean", "max", "min", "argmax", "argmin", "std", "var", "norm", "any", "all"}
_EMPTY_VALUES = ("[]", "()", '""', "{}", "0")


def generate_expression_edits(source: EditableSource) -> Iterator[Edit]:
    """Yield the edits of each expression in `source`."""
    for node in source.nodes:
        if isinstance(node, ast.expr) and not isinstance(node, ast.Starred | ast.JoinedStr):
            generators = [_replace_name, _replace_operator, _replace_value, _replace_call]
            if isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
                generators += [_wrap_by_role, _wrap_arithmetic]
            for code, advice, cost in (
                o for generate in generators for o in generate(source, node)
            ):
                yield source.replace_node(node, code, advice, cost)
    yield from _rename_variables(source)


def _replace_fields(node: Any, **changes: Any) -> Any:
    return copy.replace(node, **changes)


def _unparse(node: Any, **changes: Any) -> str:
    return ast.unparse(_replace_fields(node, **changes))


def _is_callee(source: EditableSource, node: ast.expr) -> bool:
    return getattr(source.parents[node], "func", None) is node


def _replace_name(source: EditableSource, node: ast.expr) -> Iterator[_Option]:
    variables = source.scopes[node].variables
    match node:
        case ast.Name(name) if not source.is_defined(node):
            known = [*sorted(source.global_names), "True", "False", "None", "len", "range"]
            for other in [*difflib.get_close_matches(name, known, 2), f"self.{name}", repr(name)]:
                yield other, _VARIABLE, LIKELY
            yield from ((f"{m}.{name}", _VARIABLE, LIKELY) for m in ("math", "np"))
        case ast.Name(name) if name in variables:
            cost = POSSIBLE if isinstance(node.ctx, ast.Load) else UNLIKELY
            yield from ((other, _VARIABLE, cost) for other in variables if other != name)
            if "self" in variables:
                yield f"self.{name}", _VARIABLE, LIKELY
        case ast.Name(name) if name in source.global_names:
            if not isinstance(source.parents[node], ast.Attribute):
                is_call = _is_callee(source, node)
                others = sorted(source.global_names - {name})[:20] if is_call else variables
                yield from ((other, _CALL if is_call else _VARIABLE, POSSIBLE) for other in others)
        case ast.Attribute(ast.Name(owner), name) if owner in variables:
            attributes = (n.attr for n in source.nodes if isinstance(n, ast.Attribute))
            if not _is_callee(source, node):
                yield f"{owner}.{name}()", _CALL, LIKELY
                for other in sorted(set(attributes) - {name})[:12]:
                    yield f"{owner}.{other}", _VARIABLE, POSSIBLE
        case ast.Attribute(ast.Name("math"), name) if source.uses_arrays:
            yield f"np.{name}", _CALL, LIKELY


def _rename_variables(source: EditableSource) -> Iterator[Edit]:
    """Yield edits that replace all uses of a name: in one line or, if undefined, everywhere."""
    groups: dict[tuple[str, int], list[ast.Name]] = {}
    for node in source.nodes:
        if isinstance(node, ast.Name) and not source.is_defined(node):
            groups.setdefault((node.id, 0), []).append(node)
        elif isinstance(node, ast.Name) and node.id in source.scopes[node].variables:
            groups.setdefault((node.id, node.lineno), []).append(node)
    for (name, line), nodes in groups.items():
        nodes.sort(key=source.get_span)
        spans = list(map(source.get_span, nodes))
        gaps = [source.get_range(a[1], b[0]) for a, b in itertools.pairwise(spans)]
        for other in source.scopes[nodes[0]].variables if gaps or not line else []:
            if other != name:
                code, cost = other.join(["", *gaps, ""]), POSSIBLE if line else LIKELY
                yield Edit(spans[0][0], spans[-1][1], code, nodes[0].lineno, _VARIABLE, cost)


def _replace_operator(source: EditableSource, node: Any) -> Iterator[_Option]:
    for replacement in generate_replacements(node):
        is_negation = isinstance(getattr(node, "op", None), ast.Not)
        advice = _CONDITION if is_negation else _MUTATION_ADVICE[type(node)]
        yield ast.unparse(replacement), advice, LIKELY
    match node:
        case ast.Compare(left, ops, [right, *_]):
            for index, op in itertools.product(range(len(ops)), _COMPARISONS):
                code = _unparse(node, ops=[*ops[:index], op(), *ops[index + 1 :]])
                yield code, _COMPARISON, LIKELY
            if len(ops) == 1:
                for membership in (ast.In(), ast.NotIn()):
                    yield _unparse(node, ops=[membership]), _COMPARISON, POSSIBLE
                for suffix in ("[0]", "[1]", ".lower()"):
                    a, b = (ast.Name(source.get_operand(side) + suffix) for side in (left, right))
                    yield _unparse(node, left=a, comparators=[b]), _COMPARISON, POSSIBLE
                if source.get_text(right) in _EMPTY_VALUES:
                    empty = ast.Name(f"len({source.get_text(left)})")
                    code = _unparse(node, left=empty, comparators=[ast.Constant(0)])
                    yield code, _COMPARISON, LIKELY
        case ast.BoolOp(_, values):
            yield _unparse(node, values=values[::-1]), _CONDITION, LIKELY
            for value in values:
                yield (
                    _unparse(node, values=[v for v in values if v is not value]),
                    _CONDITION,
                    POSSIBLE,
                )
            if isinstance(first := values[0], ast.Compare):
                rest = [copy.replace(first, comparators=[value]) for value in values[1:]]
                yield _unparse(node, values=[first, *rest]), _CONDITION, LIKELY
        case ast.BinOp(left, op, right):
            if isinstance(op, ast.BitXor):
                yield _unparse(node, op=ast.Pow()), "check what the operator ^ does", LIKELY
            for kept, dropped in ((left, right), (right, left)):
                is_one = getattr(dropped, "value", None) == 1 and isinstance(op, ast.Add | ast.Sub)
                cost = LIKELY if isinstance(dropped, ast.Constant) else POSSIBLE
                yield ast.unparse(kept), _OFF_BY_ONE if is_one else _ARITHMETIC, cost
            yield _unparse(node, left=right, right=left), _ORDER, LIKELY
            for other in (*OPERATORS, *[ast.MatMult] * source.uses_arrays):
                is_rare = other is ast.Mod and not isinstance(op, ast.Div | ast.FloorDiv)
                yield _unparse(node, op=other()), _ARITHMETIC, POSSIBLE if is_rare else LIKELY
            if isinstance(left, ast.BinOp):
                code = _unparse(left, right=ast.BinOp(left.right, op, right))
                yield code, "check the parentheses", LIKELY
            if isinstance(right, ast.BinOp):
                code = _unparse(right, left=ast.BinOp(left, op, right.left))
                yield code, "check the parentheses", LIKELY
        case ast.IfExp(_, body, orelse):
            yield _unparse(node, body=orelse, orelse=body), _CONDITION, LIKELY


def _replace_value(source: EditableSource, node: ast.expr) -> Iterator[_Option]:
    scope = source.scopes[node]
    match node:
        case ast.Constant(bool() | None):
            yield from ((code, _CONSTANT, POSSIBLE) for code in ("True", "False", "0", "[]"))
        case ast.Constant(int(value) | float(value)):
            for other in (value - 1, -value, 0, 1, -1):
                yield repr(other), _CONSTANT, LIKELY if other == value - 1 else POSSIBLE
            for other in (value * 2, value / 2, value * 10, value / 10, float(value), 2):
                yield repr(other), _CONSTANT, POSSIBLE
            yield from ((name, _CONSTANT, POSSIBLE) for name in scope.variables)
            if isinstance(source.parents[node], ast.Assign):
                firsts = [f"{name}[0]" for name in scope.parameters]
                lengths = [f"len({name})" for name in scope.parameters]
                for code in (*firsts, *lengths, "float('inf')", "-float('inf')"):
                    yield code, "check the initial value", POSSIBLE
        case ast.Constant(str(text)):
            constants = (n.value for n in source.nodes if isinstance(n, ast.Constant))
            texts = [text.lower(), text.upper(), text.capitalize(), text.strip(), text + " ", " "]
            texts += ["", *[value for value in constants if isinstance(value, str)][:8]]
            yield from ((repr(other), _CONSTANT, POSSIBLE) for other in texts)
            if text.title() in ("True", "False", "None") or text.isdigit():
                yield text.title(), _TYPE, LIKELY
        case ast.List(items, ast.Load()) | ast.Tuple(items, ast.Load()):
            inner = "".join(f"{source.get_text(item)}, " for item in items)
            yield f"({inner})" if isinstance(node, ast.List) else f"[{inner}]", _TYPE, LIKELY
            if len(items) == 1:
                yield source.get_text(items[0]), _TYPE, POSSIBLE
            if len(items) < 2:
                yield from ((code, "check the initial value", POSSIBLE) for code in _EMPTY_VALUES)
        case ast.Subscript(value, index):
            yield source.get_text(value), _INDEX, POSSIBLE
            if isinstance(value, ast.Attribute) or getattr(value, "id", "") not in scope.variables:
                yield f"{source.get_text(value)}({source.get_text(index)})", _BRACKETS, LIKELY
            yield from ((name, _VARIABLE, POSSIBLE) for name in scope.variables)
            operand, text = source.get_operand(value), source.get_text(index)
            if isinstance(index, ast.Slice):
                swapped = copy.replace(index, lower=index.upper, upper=index.lower)
                yield _unparse(node, slice=swapped), _INDEX, POSSIBLE
                for part in ("lower", "upper", "step"):
                    yield (
                        _unparse(node, slice=_replace_fields(index, **{part: None})),
                        _INDEX,
                        POSSIBLE,
                    )
            else:
                yield text, _INDEX, POSSIBLE
                for form in ("{}[:{}]", "{}[{}:]", *["{}[:, {}]"] * source.uses_arrays):
                    yield form.format(operand, text), _INDEX, POSSIBLE
                if not isinstance(index, ast.Constant):
                    yield from ((f"{operand}[{i}]", _INDEX, UNLIKELY) for i in (0, 1, -1))
    if isinstance(node, ast.List | ast.Tuple) and len(node.elts) <= 4:
        for items in _swap_pairs(node.elts):
            yield _unparse(node, elts=items), _ORDER, LIKELY


def _swap_pairs(items: list[ast.expr]) -> Iterator[list[ast.expr]]:
    for first, second in itertools.combinations(range(len(items)), 2):
        swapped = list(items)
        swapped[first], swapped[second] = items[second], items[first]
        yield swapped


def _replace_call(source: EditableSource, node: ast.expr) -> Iterator[_Option]:
    if not isinstance(node, ast.Call):
        return
    function, arguments, keywords = node.func, node.args, node.keywords
    field = "attr" if isinstance(function, ast.Attribute) else "id"
    name = getattr(function, field, "")

    def add_keyword(key: str, value: Any) -> str:
        others = [keyword for keyword in keywords if keyword.arg != key]
        return _unparse(node, keywords=[*others, ast.keyword(key, ast.Name(str(value)))])

    for other in (n for group in _SIMILAR_FUNCTIONS if name in group for n in group if n != name):
        yield _unparse(node, func=_replace_fields(function, **{field: other})), _CALL, POSSIBLE
    for swapped in _swap_pairs(arguments[:5]):
        yield _unparse(node, args=swapped + arguments[5:]), _ARGUMENTS, LIKELY
    for argument in arguments:
        yield _unparse(node, args=[a for a in arguments if a is not argument]), _ARGUMENTS, POSSIBLE
    for keyword in keywords:
        yield (
            _unparse(node, keywords=[k for k in keywords if k is not keyword]),
            _ARGUMENTS,
            POSSIBLE,
        )
    if arguments:
        yield source.get_text(arguments[0]), _CALL, POSSIBLE
    if isinstance(function, ast.Attribute):
        yield source.get_text(function.value), _CALL, POSSIBLE
    if len(arguments) == 1 and name in source.scopes[node].variables:
        yield f"{name}[{source.get_text(arguments[0])}]", _BRACKETS, LIKELY
    if name in source.global_names:
        for parameter in source.scopes[node].parameters:
            yield _unparse(node, args=[*arguments, ast.Name(parameter)]), _ARGUMENTS, POSSIBLE
    if name in ("sort", "sorted"):
        yield add_keyword("reverse", True), _ORDER, LIKELY
    if name in ("sort", "sorted", "min", "max"):
        for key in ("lambda item: item[1]", "len"):
            yield add_keyword("key", key), _ARGUMENTS, POSSIBLE
    if name in ("range", "enumerate") and len(arguments) == 1:
        extended = [ast.Constant(1), *arguments][:: 1 if name == "range" else -1]
        yield _unparse(node, args=extended), _LOOP, POSSIBLE
    if name in _REDUCTIONS and source.uses_arrays:
        for key, value in (("axis", 0), ("axis", 1), ("keepdims", True)):
            yield add_keyword(key, value), _SHAPE, LIKELY


def _wrap_by_role(source: EditableSource, node: ast.expr) -> Iterator[_Option]:
    """Yield the edits that apply something to `node`, chosen by how its parent uses it."""
    parent, text, operand = source.parents[node], source.get_text(node), source.get_operand(node)
    parameters = source.scopes[node].parameters
    if isinstance(node, ast.Constant | ast.Slice | ast.Lambda) or _is_callee(source, node):
        return

    def fill(forms: str, advice: str, cost: int) -> Iterator[_Option]:
        return ((form.format(text, operand), advice, cost) for form in forms.split(";"))

    callee = getattr(getattr(parent, "func", None), "id", "")
    is_index = getattr(parent, "slice", None) is node or isinstance(parent, ast.Slice)
    is_result = isinstance(parent, ast.Return | ast.Assign | ast.AugAssign | ast.Yield)
    if getattr(parent, "test", None) is node or isinstance(parent, ast.BoolOp):
        yield from fill("not {1}", _CONDITION, POSSIBLE)
    elif getattr(parent, "iter", None) is node:
        yield from fill("list({0})", _COPY, LIKELY)
        yield from fill("range(len({0}));range({0});enumerate({0});{1}.items()", _LOOP, POSSIBLE)
        yield from fill("{1}[1:];{1}[:-1];{1}[::-1];{1}.split()", _LOOP, UNLIKELY)
    elif is_index or callee == "range":
        yield from fill("{1} + 1;{1} - 1", _OFF_BY_ONE, LIKELY if callee else POSSIBLE)
        yield from fill("len({0});int({0})", _LOOP if callee else _INDEX, POSSIBLE)
    elif is_result or isinstance(parent, ast.Compare | ast.Call | ast.BinOp):
        yield from fill("{1} + 1;{1} - 1", _OFF_BY_ONE, POSSIBLE)
        if isinstance(node, ast.Name | ast.Subscript) and not source.uses_arrays:
            yield from fill("{1}[0];{1}[1];len({0})", _INDEX, UNLIKELY)
        if isinstance(node, ast.Name) and not source.uses_arrays:
            yield from ((f"{name}[{text}]", _INDEX, UNLIKELY) for name in parameters)
    if isinstance(parent, ast.AugAssign | ast.BinOp) and isinstance(parent.op, ast.Add):
        yield from fill("[{0}];({0},);str({0})", _TYPE, POSSIBLE)
    if isinstance(parent, ast.Assign) and isinstance(node, ast.Name | ast.Attribute):
        yield from fill("{1}.copy()", _COPY, LIKELY)
    if isinstance(parent, ast.Return | ast.Assign):
        yield from fill("list({0});int({0});{1}.lower();{1}.strip()", _TYPE, UNLIKELY)
    if isinstance(parent, ast.Return):
        yield from fill("tuple({0});str({0});bool({0});''.join({0})", _TYPE, UNLIKELY)
        yield from fill("{1}[::-1];sorted({0})", _ORDER, UNLIKELY)
        yield from fill("not {1}", _CONDITION, UNLIKELY)
    if isinstance(parent, ast.Return | ast.Assign):
        yield from ((f"{operand}[:{name}]", _INDEX, UNLIKELY) for name in parameters)


def _wrap_arithmetic(source: EditableSource, node: ast.expr) -> Iterator[_Option]:
    parent, text, operand = source.parents[node], source.get_text(node), source.get_operand(node)
    parameters = source.scopes[node].parameters
    is_result = isinstance(parent, ast.Return | ast.Assign | ast.AugAssign | ast.Tuple)
    is_appended = getattr(getattr(parent, "func", None), "attr", "") == "append"
    is_result |= getattr(parent, "elt", None) is node or (is_appended and parent.func is not node)
    is_number = isinstance(node, ast.BinOp | ast.Call | ast.Name | ast.Subscript | ast.UnaryOp)
    is_operand = isinstance(parent, ast.BinOp | ast.Call) and not _is_callee(source, node)
    is_argument = isinstance(parent, ast.Call) and isinstance(node, ast.BinOp)
    if is_number and (is_argument or isinstance(parent, ast.Compare)):
        yield from ((code, _ARITHMETIC, UNLIKELY) for code in (f"{operand} ** 2", f"abs({text})"))
    if not (is_number and (is_result or is_operand)):
        return
    is_formula = source.uses_arrays or isinstance(node, ast.BinOp) or isinstance(parent, ast.Return)
    if is_result and is_formula:
        factors = ["* 2", "/ 2", "** 2", "** 0.5", "* 100", "/ 100"]
        factors += [f"/ len({name})" for name in parameters]
        yield from ((f"{operand} {factor}", _FACTOR, UNLIKELY) for factor in factors)
    if isinstance(parent, ast.Assign | ast.AugAssign) and isinstance(node, ast.BinOp):
        variables = [name for name in source.scopes[node].variables if name not in parameters]
        yield from ((f"{operand} * {name}", _MISSING_TERM, UNLIKELY) for name in variables)
    if is_formula or isinstance(parent, ast.BinOp):
        yield from ((code, _FACTOR, UNLIKELY) for code in (f"-{operand}", f"abs({text})"))
    if source.uses_arrays:
        yield f"{operand}.T", _SHAPE, POSSIBLE
        if is_result:
            for name in sorted(source.global_names)[:12]:
                yield f"{name}({text})", "check for a missing call", UNLIKELY
            for suffix in (".sum()", ".mean()", ".sum(axis=0)", ".ravel()", "[:, None]"):
                yield operand + suffix, _SHAPE, UNLIKELY
        if is_result or (
            isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add | ast.Sub)
        ):
            for symbol, name in itertools.product("*+", parameters):
                yield f"{operand} {symbol} {name}", _MISSING_TERM, UNLIKELY
