"""Explanations of the errors that beginners meet most, from an exception or from the source."""

import ast
import re
from itertools import pairwise

from grader.analysis.programs import is_program_name
from grader.analysis.statements import Statement, split_program
from grader.model.result import Failure
from grader.model.submission import Submission

_POWER = "In Python, `^` is bitwise exclusive or, not a power. A power is written with `**`."
# A pattern for the exception's summary and, after a newline, its source line; and the advice.
_EXPLANATIONS = {
    r"matmul: Input operand.*mismatch|shapes .* not aligned": (
        "A matrix product needs the last axis of its left operand to be as long as the first axis "
        "of its right one: (n, k) @ (k, m). Compare the shapes above. Does one need a transpose, "
        "or are the operands in the wrong order?"
    ),
    r"matmul: Input operand.*not have enough dimensions": (
        "One operand of `@` is a single number. To scale an array by a number, use `*`."
    ),
    r"could not be broadcast together": (
        "Element-wise operators such as `*` and `+` need shapes that match, starting from the "
        "last axis. Compare the shapes above. If you meant a matrix product, that is `@`."
    ),
    r"truth value of an (empty )?array|truth value of a (Series|DataFrame)": (
        "`if`, `and`, `or`, `not`, `max` and `min` need one True or False, but comparing an array "
        "gives one for each element. Use `np.where` or `np.maximum` to decide for each element, "
        "or `.any()` or `.all()` for one answer."
    ),
    r"unsupported operand type\(s\) for \^|ufunc 'bitwise_xor'": _POWER,
    r"only \S+ arrays can be.*\n.*\b(math\.\w+|(?<!\.)(exp|log|sqrt|tanh))\(": (
        "The functions of the `math` module take one number, not an array. numpy's functions, "
        "such as `np.exp`, work on every element."
    ),
    r"Cannot cast ufunc .* from dtype\('float\d+'\) to dtype\('(u?int|bool)": (
        "An in-place operator such as `+=` keeps the array's type, and this array holds integers, "
        "so it cannot store the float result. Create it with floats, or write `a = a + b`."
    ),
    r"'NoneType' object|unsupported operand.*'NoneType'": (
        "A value on this line is None. A function without a `return` gives None, and so do "
        "methods that change a list in place, such as `append` and `sort`."
    ),
    r"^RecursionError": "The function calls itself without end. Does every call reach a base case?",
}


def explain_exception(failure: Failure) -> str | None:
    """Return advice on the exception that `failure` describes, if it is a common one."""
    text = f"{failure.summary.partition('\n')[0]}\n{failure.where}"
    return next((advice for p, advice in _EXPLANATIONS.items() if re.search(p, text)), None)


def explain_source(submission: Submission, exercise: str, name: str) -> str | None:
    """Return advice on a mistake that is visible in the source of the failing graded `name`."""
    bindings = _find_bindings(submission, exercise, name)
    if len(bindings) > 1 and not (bindings[-1].is_definition or "import" in bindings[-1].text):
        first, last = bindings[0], bindings[-1]
        # A variable that is computed in several steps of one cell is not overwritten.
        if first.is_definition or first.location != last.location or name not in last.names.reads:
            return (
                f"{name} is set in {first.position}, but overwritten in {last.position}. The last "
                "value is the one that is graded. If the later one is something else, rename it."
            )
    has_caret = bindings and "^" in bindings[-1].text
    for node in ast.walk(bindings[-1].node) if has_caret and bindings[-1].node else ():
        match node:
            case ast.BinOp(_, ast.BitXor(), ast.Constant(2 | 3 | 0.5)):
                return _POWER
    return None


def describe_blank(
    submission: Submission, exercise: str, name: str, stub: str
) -> tuple[Failure, str | None]:
    """Return the failure for the unwritten function or method `name`, and advice if it has code.

    Only the source and the exercise's `stub` are used, so no private case affects the result.
    """
    failure, advice = Failure(summary=f"{name} is still to do."), None
    owner, *members = [name] if is_program_name(name) else name.split(".")
    for statement in _find_bindings(submission, exercise, owner)[-1:]:
        nodes = list(ast.walk(statement.node)) if statement.node else []
        own = [node for node in nodes if members and getattr(node, "name", "") == members[0]]
        nodes = list(ast.walk(own[0])) if own else nodes
        blanks = [node for node in nodes if _is_blank(node)]
        line = min((getattr(node, "lineno", 0) for node in blanks), default=statement.line)
        for block in (node.body for node in nodes if isinstance(node, ast.FunctionDef)):
            for first, second in pairwise(block):
                if first in blanks and not _is_given(second, stub):
                    line = first.lineno
                    advice = (
                        f"Your code below `raise NotImplementedError` ({statement.location}, line "
                        f"{line}) never runs. Delete that line."
                    )
        failure.file = submission.exercises[exercise]
        failure.line = 0 if submission.programs[failure.file].notebook else line
        failure.where = f"{statement.location}, line {line}"
    return failure, advice


def _is_given(node: ast.stmt, stub: str) -> bool:
    """Return whether `node` follows a blank in `stub` too."""
    if "NotImplementedError" not in stub:
        return False
    blocks = (n.body for n in ast.walk(ast.parse(stub)) if isinstance(n, ast.FunctionDef))
    pairs = (pair for block in blocks for pair in pairwise(block))
    return any(_is_blank(first) and ast.compare(second, node) for first, second in pairs)


def _is_blank(node: ast.AST) -> bool:
    return isinstance(node, ast.Raise) and "NotImplementedError" in ast.unparse(node)


def _find_bindings(submission: Submission, exercise: str, name: str) -> list[Statement]:
    program = submission.programs.get(submission.exercises.get(exercise, ""))
    return [s for s in split_program(program) if name in s.bound_names] if program else []
