"""Reading a Python file or a notebook as a program."""

import re
from importlib.util import decode_source

from grader.errors import SubmissionError
from grader.model.submission import Program, SourceCell
from grader.submission.magics import MagicTranslator
from grader.submission.notebook import MAX_CODE_MB, read_notebook, require_max_size

NOTEBOOK_SUFFIXES = (".ipynb", ".ipynb.txt", ".ipynb.json")  # Browsers add suffixes to downloads.
CODE_SUFFIXES = (".py", ".py.txt", *NOTEBOOK_SUFFIXES)


def read_program(name: str, content: bytes, translator: MagicTranslator | None = None) -> Program:
    """Return the program in the file `name` with `content`, or raise SubmissionError.

    The files of one submission share a `translator`, and so its limit on effort.
    """
    if (not content or content.isspace()) and not name.endswith("__init__.py"):
        raise SubmissionError(f"{name} is empty.")
    if name.lower().endswith(NOTEBOOK_SUFFIXES):
        return read_notebook(name, content, translator or MagicTranslator())
    try:
        text = decode_source(content)
    except (SyntaxError, ValueError, LookupError) as error:
        raise SubmissionError(
            f"{name} is not UTF-8 text. Save it as plain text, in UTF-8."
        ) from error
    if "\0" in text or text.startswith(("{\\rtf", "%PDF")):
        raise SubmissionError(f"{name} is not plain text. Save it as plain text, in UTF-8.")
    if re.match(r'\s*\{\s*"(cells|nbformat|metadata)"', text):
        raise SubmissionError(f"{name} is a notebook. Give it the suffix .ipynb.")
    cells = [SourceCell(name, text.encode(errors="replace").decode())]
    require_max_size(name, cells, MAX_CODE_MB, "code")
    return Program(cells)
