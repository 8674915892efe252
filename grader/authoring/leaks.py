"""Detection of the instructor's code in the files that students receive."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from grader.analysis.interface import parse_source, read_interface
from grader.model.course import Course
from grader.testing.variants import find_variants
from grader.util.files import read_text
lazy from grader.notebooks.source import read_source_notebook

_WINDOW_LINES = 4  # Consecutive lines that count as a leak of a longer function.
_MIN_CHARACTERS = 30  # Shorter code is a formula, which a docstring may state.


def find_leaks(course: Course, exercise: str, files: dict[str, bytes], stub: str) -> Iterator[str]:
    """Yield a message for each private function of `exercise` in `course` that is in `files`.

    Code that is also in `stub` is public.
    """
    texts = {name: _normalize_code(data.decode(errors="replace")) for name, data in files.items()}
    if course.is_notebook(exercise):
        yield from _find_notebook_leaks(course, exercise, files, texts)
        return
    public = _normalize_code(stub)
    references = course.list_solution_files(exercise)
    private_paths = [*references, *course.list_hidden_files(exercise)]
    private_paths += [
        v.path for kind in ("mistakes", "styles") for v in find_variants(course, kind, exercise)
    ]
    is_program = read_interface(course, exercise).is_program
    for path in private_paths:
        is_reference = path in references
        for function, passages in _extract_passages(path, is_program and is_reference):
            # The stub's code is public. A variant may share lines with a check.
            passages = [p for p in passages if p not in public] if is_reference else passages[:1]
            for name, text in texts.items():
                if any(passage in text for passage in passages):
                    origin = path.relative_to(course.root).as_posix()
                    yield f"{name} contains the code of {function} from {origin}."


def _find_notebook_leaks(
    course: Course, exercise: str, files: dict[str, bytes], texts: dict[str, str]
) -> Iterator[str]:
    """Yield a message for each solved cell or hidden test whose removed code is in `files`."""
    notebook = read_source_notebook(course.get_solution_path(exercise))
    public = _normalize_code("\n".join(cell.released or "" for cell in notebook.cells))
    public += "".join(
        _normalize_code(c.source) for q in notebook.questions for t in q.public for c in t.cells
    )
    private = {f"cell {cell.number}": cell.solved for cell in notebook.cells}
    private |= {t.name: c.source for q in notebook.questions for t in q.hidden for c in t.cells}
    for label, code in private.items():
        lines = [line for line in map(_normalize_code, code.split("\n")) if line not in public]
        windows = (
            "".join(lines[index : index + _WINDOW_LINES])
            for index in range(max(1, len(lines) - _WINDOW_LINES + 1))
        )
        passages = [passage for passage in windows if len(passage) >= _MIN_CHARACTERS]
        for name in files:
            if any(passage in texts[name] for passage in passages):
                yield f"{name} contains the code of {label} from solutions/{exercise}.ipynb."


def _extract_passages(path: Path, is_program: bool) -> Iterator[tuple[str, list[str]]]:
    """Yield each function's name, with its whole body and each window of lines in it."""
    text = read_text(path)
    lines = text.split("\n")
    for node in ast.walk(parse_source(text, path)):
        if (
            isinstance(node, ast.FunctionDef | ast.Module)
            and (is_program or isinstance(node, ast.FunctionDef))
            and (body := node.body[bool(ast.get_docstring(node)) :])
        ):
            body_lines = lines[body[0].lineno - 1 : body[-1].end_lineno]
            code = [_normalize_code(line) for line in body_lines if line.strip()]
            windows = [
                code,
                *(
                    code[index : index + _WINDOW_LINES]
                    for index in range(len(code) - _WINDOW_LINES + 1)
                ),
            ]
            if len("".join(code)) >= _MIN_CHARACTERS:
                yield (
                    getattr(node, "name", "the program"),
                    [p for p in map("".join, windows) if len(p) >= _MIN_CHARACTERS],
                )


def _normalize_code(text: str) -> str:
    """Remove whitespace and trailing comments from `text`, but keep commented-out code."""
    text = re.sub(r"(?m)(?<=\S)[ \t]+#.*$", "", text)
    return re.sub(r"\s|#|>>>|\\n\",?|\"", "", text)
