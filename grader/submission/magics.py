"""Translating IPython's syntax into Python, line for line. No shell escape is ever executed."""

import ast
import io
import re
import shlex
from typing import Any

lazy from IPython.core import inputtransformer2

from grader.errors import SubmissionError
from grader.model.submission import SourceCell

_CELL_MAGIC = re.compile(r"(?:[ \t]*+(?:#.*+)?\n)*+[ \t]*+(%%.*)")
_EXECUTES_BODY = re.compile(r"%%(time|timeit|capture|prun|memit|debug)\b")
_WRITES_FILE = re.compile(r"%%(?:write)?file\s+(-a\s+|--append\s+)?(\S.*?)\s*")
_PASTED = re.compile(r"(?:[ \t]*+\n)*+(?:[ \t]|>>> |In \[)")
_POSSIBLE_MAGIC = re.compile(r"^[ \t]*+(?:[%?]|!(?!=))|=[ \t]*+[%!]|\?[ \t]*+$", re.MULTILINE)
_IPYTHON_CALL = re.compile(r"get_ipython\(\)\.(\w+)(\(.*\))$")
# The parts of a released notebook that only serve the kernel: its set-up, and calls of `check`.
_SET_UP = re.compile(r"def _set_up\(.*\n(?:(?: .*)?\n)*+_course_folder = .*")
_CHECK_CALL = re.compile(
    r"""\s*+(?:#.*\n\s*+)*+(?:grader\.)?check\(["']?(?:\w+\.)?([\w-]*)["']?\);?\s*"""
)
_PYLAB = (
    "from pylab import *; import numpy, matplotlib, pylab, numpy as np, matplotlib.pyplot as plt"
)
_RUN_FILE = (
    "globals().update({{name: value for name, value in __import__('runpy')"
    ".run_path({path!r}, {namespace}, '__main__').items() if not name.startswith('__')}})"
)

# IPython reads a cell again after each magic, and a long line many times. In characters read:
_MAX_CELL_EFFORT = 200_000
_MAX_EFFORT = 1_000_000


class MagicTranslator:
    """Translates the cells of one submission, within one limit on effort."""

    def __init__(self) -> None:
        self._effort = 0

    def translate_cell(self, cell: SourceCell) -> SourceCell:
        """Return `cell` as Python, with each line at its original number."""
        if call := _CHECK_CALL.fullmatch(cell.text):
            return SourceCell(cell.location, "", cell.number, call[1])
        text = _translate_cell_magics(cell.text)
        if set_up := _SET_UP.match(text):
            text = "\n" * set_up[0].count("\n") + text[set_up.end() :]
        magic_count = len(_POSSIBLE_MAGIC.findall(text))
        if magic_count or _PASTED.match(text):
            lines = io.StringIO(text + "\n").readlines()
            effort = (magic_count + 1) * sum(
                10 + len(line) + len(line) ** 2 // 100 for line in lines
            )
            # Above this, the loader skips each magic as a syntax error.
            if effort <= _MAX_CELL_EFFORT:
                self._effort += effort
                if self._effort > _MAX_EFFORT:
                    raise SubmissionError(f"There are too many magics to read, at {cell.location}.")
                text = "".join(_translate_lines(lines, magic_count))[:-1]
        return SourceCell(cell.location, text, cell.number)


def _translate_cell_magics(text: str) -> str:
    """Comment out a header such as `%%time`. For `%%bash` and the like, comment out the cell."""
    for _ in range(3):  # They can be stacked.
        if not (header := _CELL_MAGIC.match(text)):
            break
        before, body = text[: header.start(1)], text[header.end() :]
        if written := _WRITES_FILE.fullmatch(header[1][:300]):
            path, mode, content = written[2].strip("'\""), "a" if written[1] else "w", body[1:]
            content += "" if content.endswith("\n") else "\n"
            statement = f"with open({path!r}, {mode!r}) as _file: _file.write({content!r})"
            # The code of a written module may be the graded work, so it is also executed.
            return before + statement + (body if path.endswith(".py") else "\n" * body.count("\n"))
        if not _EXECUTES_BODY.match(header[1]):
            return "# " + text.replace("\n", "\n# ")
        text = f"{before}# {header[1]}{body}"
    return text


def _translate_lines(lines: list[str], magic_count: int) -> list[str]:
    ipython: Any = inputtransformer2
    start = next((index for index, line in enumerate(lines) if line.strip()), 0)
    blank_lines, lines = lines[:start], lines[start:]
    if _PASTED.match(lines[0]):
        lines = ipython.ipython_prompt(ipython.classic_prompt(ipython.leading_indent(lines)))
        lines = io.StringIO("".join(lines)).readlines()  # IPython also splits at a form feed.
    manager = ipython.TransformerManager()
    for _ in range(magic_count):
        try:
            is_changed, after = manager.do_one_token_transform(lines)
        except Exception:  # Its tokenizer fails on invalid code, which the loader will report.
            break
        if not is_changed:
            break
        index = next((i for i, line in enumerate(after) if line != lines[i]), 0)
        padding = ["\n"] * (len(lines) - len(after))
        lines = [*after[:index], _replace_ipython_call(after[index]), *padding, *after[index + 1 :]]
    return blank_lines + lines


def _replace_ipython_call(line: str) -> str:
    """Replace the call of IPython in `line` with its effect on the student's code."""
    if not (call := _IPYTHON_CALL.search(line)):
        return line
    try:
        magic, argument = ast.literal_eval(call[2]) if call[1] == "run_line_magic" else ("", "")
        words = shlex.split(argument) if magic in ("run", "cd") else []
    except SyntaxError, ValueError:
        magic, argument, words = "", "", []
    start, code = line[: call.start()], "None"
    paths = [word for word in words if not word.startswith("-")]
    if magic == "time" and argument.strip() and not _POSSIBLE_MAGIC.match(argument):
        code = argument.strip()
    elif magic == "pylab" and not start:
        code = _PYLAB
    elif magic == "run" and paths:
        path = paths[0] if "." in paths[0] else f"{paths[0]}.py"
        code = _RUN_FILE.format(path=path, namespace="globals()" if "-i" in words else None)
    elif magic == "cd" and paths:
        code = f"__import__('os').chdir({paths[0]!r})"
    return f"{start}{code}\n"
