"""A Jupyter notebook as a program. Outputs, ids and metadata play no part."""

import codecs
import json
import re
from typing import Any

import msgspec
from msgspec import Struct

from grader.errors import SubmissionError
from grader.model.submission import Program, SourceCell
from grader.submission.magics import MagicTranslator

MAX_CELLS = 10_000
MAX_CODE_MB = 1
MAX_PROSE_MB = 4

_MAX_VALUES = 1_000_000  # Built at once: lines of text, or all values of a loose file.
_EMBEDDED_IMAGE = re.compile(r";base64,[A-Za-z0-9+/=]+")  # Colab pastes pictures into the text.

_NULL = msgspec.Raw(b"null")
_decode_text = msgspec.json.Decoder(str | list[str] | None).decode


class _NotebookCell(Struct, gc=False):
    cell_type: str
    source: msgspec.Raw = _NULL
    input: msgspec.Raw = _NULL  # Code, before format 4.
    outputs: msgspec.Raw = _NULL
    attachments: msgspec.Raw = _NULL


class _Worksheet(Struct):
    cells: list[_NotebookCell]


class _Notebook(Struct):
    """The parts that matter. Decoding into these steps over outputs without building them."""

    nbformat: int = 4
    cells: list[_NotebookCell] | None = None
    worksheets: list[_Worksheet] | None = None


def read_notebook(name: str, content: bytes, translator: MagicTranslator) -> Program:
    code, prose = [], []
    for number, (kind, source) in enumerate(_read_cells(name, content), 1):
        text = source.replace("\r\n", "\n").replace("\r", "\n")
        place = f"{name}, cell {number}"
        if kind == "code":
            code.append(SourceCell(place, text, number))
        else:
            prose.append(SourceCell(place, _EMBEDDED_IMAGE.sub(";base64,", text), number))
    require_max_size(name, code, MAX_CODE_MB, "code")
    require_max_size(name, prose, MAX_PROSE_MB, "text")
    return Program(list(map(translator.translate_cell, code)), notebook=True, prose=prose)


def read_raw_cells(name: str, content: bytes) -> list[tuple[str, str, msgspec.Raw]]:
    """Return each cell's type, text, and undecoded outputs or attachments, for display."""
    cells = _read_cells(name, content)
    notebook = _decode_notebook(content.removeprefix(codecs.BOM_UTF8))
    return [
        (kind, text, cell.outputs if kind == "code" else cell.attachments)
        for (kind, text), cell in zip(cells, _list_cells(notebook), strict=True)
    ]


def require_max_size(name: str, cells: list[SourceCell], megabytes: int, kind: str) -> None:
    if sum(len(cell.text) for cell in cells) > megabytes << 20:
        raise SubmissionError(f"{name} has more than {megabytes} MB of {kind}.")


def _read_cells(name: str, content: bytes) -> list[tuple[str, str]]:
    """The type and text of each cell."""
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        return _extract_cells(name, _decode_notebook(content))
    except msgspec.ValidationError as error:
        raise SubmissionError(f"{name} is not a Jupyter notebook: {error}.") from error
    except UnicodeError as error:
        raise SubmissionError(f"{name} is not UTF-8 text. Save it from Jupyter again.") from error
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        problem = "is cut short or damaged" if re.match(rb"\s*\{", content) else "is not a notebook"
        raise SubmissionError(f"{name} {problem}. Save or download it again, as .ipynb.") from error


def _decode_notebook(content: bytes) -> _Notebook:
    try:
        return msgspec.json.decode(content, type=_Notebook)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        # Jupyter writes with `json`, which allows NaN and half a surrogate pair, but builds it all.
        if content.count(b",") + content.count(b"[") + content.count(b"{") > _MAX_VALUES:
            raise
        loose = json.loads(content.decode(), parse_constant=str)
        strict = json.dumps(loose, ensure_ascii=False).encode(errors="replace")
        return msgspec.json.decode(strict, type=_Notebook)


def _list_cells(notebook: _Notebook) -> list[_NotebookCell]:
    return notebook.cells or [cell for sheet in notebook.worksheets or [] for cell in sheet.cells]


def _extract_cells(name: str, notebook: _Notebook) -> list[tuple[str, str]]:
    if notebook.nbformat > 4:
        raise SubmissionError(f"{name} has notebook format {notebook.nbformat}, which is too new.")
    cells = _list_cells(notebook)
    if notebook.cells is None and not cells:
        raise SubmissionError(f"{name} is not a Jupyter notebook: it has no cells.")
    if len(cells) > MAX_CELLS:
        raise SubmissionError(f"{name} has more than {MAX_CELLS} cells.")
    if sum(bytes(raw).count(b'"') for c in cells for raw in (c.source, c.input)) > 2 * _MAX_VALUES:
        raise SubmissionError(f"{name} has more than {_MAX_VALUES} lines.")
    return [
        (c.cell_type, _join_lines(c.source)) if notebook.cells else _upgrade_cell(c) for c in cells
    ]


def _upgrade_cell(cell: _NotebookCell) -> tuple[str, str]:
    import nbformat.v4.convert  # Slower to import than a whole submission is to grade.

    library: Any = nbformat
    texts = {"source": _join_lines(cell.source), "input": _join_lines(cell.input)}
    node = library.NotebookNode(cell_type=cell.cell_type, outputs=[], **texts)
    node = library.v4.convert.upgrade_cell(node)
    return node.cell_type, node.source


def _join_lines(text: msgspec.Raw) -> str:
    return "".join(_decode_text(bytes(text).decode()) or "")
