"""A repair in words that are equal for students who made the same mistake in different code."""

import builtins
import difflib
import keyword
import re

_TOKEN = re.compile(r"\.?\w+|[<>=!*/+%^@-]+|\S")


def summarize_repair(diff: str) -> str:
    """Return the tokens that `diff` changes, with every variable written as "name"."""
    if not diff:
        return ""
    before, after = _list_tokens(diff, "-"), _list_tokens(diff, "+")
    matcher, changes = difflib.SequenceMatcher(None, before, after, autojunk=False), []
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        old, new = _format_tokens(before[start:end]), _format_tokens(after[new_start:new_end])
        if kind == "replace":
            changes.append("use another variable" if old == new else f"change {old} to {new}")
        elif kind != "equal":
            changes.append(f"add {new}" if new else f"remove {old}")
    summary = ", ".join(dict.fromkeys(changes)) or "move a statement or a parenthesis"
    return summary[0].upper() + summary[1:]


def _list_tokens(diff: str, sign: str) -> list[str]:
    lines = (line[1:].partition("#")[0] for line in diff.split("\n") if line.startswith(sign))
    return [token for line in lines for token in _TOKEN.findall(line) if token not in "()"]


def _format_tokens(tokens: list[str]) -> str:
    def is_variable(token: str) -> bool:
        return token.isidentifier() and not (keyword.iskeyword(token) or token in vars(builtins))

    return f"`{' '.join('name' if is_variable(t) else t for t in tokens)}`" if tokens else ""
