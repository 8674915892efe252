"""What students get of a notebook assignment: the notebook, and its manually marked questions."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

lazy import tomlkit

from grader.authoring.notebooks import format_notebook
from grader.model.course import Course
from grader.model.questions import normalize_key
from grader.notebooks.code import split_code
from grader.notebooks.model import Cell, ManualQuestion, SourceNotebook
from grader.notebooks.source import read_source_notebook
from grader.util.files import compute_digest, read_text, write_atomically
from grader.util.templates import render_template

_MAX_ID_LENGTH = 40
_MIN_ANCHOR_LENGTH = 20
_ANCHOR_LENGTH = 80
_LABEL = re.compile(r"\A[\s-]*(#+ .*\n|\*\*[^*\n]*\*\*)")
_END_MARKER = "<!-- END QUESTION -->"  # otter writes it. Without it, an answer extends to the end.


def build_student_notebook(course: Course, exercise: str) -> str:
    """Return the notebook of `exercise` without solutions, hidden tests, outputs and metadata."""
    notebook = read_source_notebook(course.get_solution_path(exercise))
    code = [cell.solved for cell in notebook.cells if cell.cell_type == "code"]
    is_taken = any(
        "check" in statement.bound_names for text in code for statement in split_code(text)
    )
    check_name = "grader.check" if is_taken else "check"
    setup = render_template(__file__, "setup_cell.py", check=check_name, imported_exercises=[])
    cells: list[tuple[str, str]] = [("code", setup.rstrip())] if notebook.questions else []
    attachments = {}
    for cell in notebook.cells:
        if cell.kind == "check":
            cells.append(("code", f'{check_name}("{exercise}.{cell.released}")'))
        elif cell.released or (cell.released == "" and cell.kind != "test"):
            attachments[len(cells)] = {
                name: data
                for name, data in cell.attachments.items()
                if re.search(
                    r"attachment:" + re.escape(name).replace(r"\ ", "( |%20)"), cell.released
                )
            }
            cells.append((cell.cell_type, cell.released))
    return format_notebook(cells, attachments).decode()


def extract_given_code(notebook: SourceNotebook) -> str:
    """Return the valid statements that students get in `notebook`, as one module."""
    cells = (c for c in notebook.cells if c.cell_type == "code" and c.kind != "check")
    statements = (*split_code(cell.released or "") for cell in cells)
    return "".join(f"{statement.text}\n" for statement in statements if statement.node)


def write_manual_questions(course: Course, exercise: str) -> None:
    """Update both questions.toml files of `course` from the notebook of `exercise`.

    The rubrics of its questions are kept, and so are the questions of other exercises.
    """
    notebook = read_source_notebook(course.get_solution_path(exercise))
    questions = {
        _make_id(exercise, question.name): question for question in notebook.manual_questions
    }
    path, guides_path = (
        course.exercises_dir / "questions.toml",
        course.solutions_dir / "questions.toml",
    )
    document, guides = _read_document(path), _read_document(guides_path)
    own = [table for table in document["question"] if table.get("exercise") == exercise]
    removed = {table.get("id") for table in own if table.get("starts_after")} - questions.keys()
    for tables in (document["question"], guides["question"]):
        for index in reversed(range(len(tables))):
            if tables[index].get("id") in removed and "rubric" not in tables[index]:
                del tables[index]
    for identifier, question in questions.items():
        values = {"exercise": exercise, "text": question.text, "points": question.points}
        _update_table(document, identifier, values | _find_anchors(notebook, question))
        if question.model_answer:
            _update_table(guides, identifier, {"answer": question.model_answer})
    for target, content in ((path, document), (guides_path, guides)):
        text = tomlkit.dumps(content)
        if text != (read_text(target) if target.exists() else ""):
            write_atomically(target, text)


def _read_document(path: Path) -> Any:
    document = tomlkit.parse(read_text(path) if path.exists() else "")
    document.setdefault("question", tomlkit.aot())
    return document


def _update_table(document: Any, identifier: str, values: dict[str, Any]) -> None:
    tables = document["question"]
    if not any(table.get("id") == identifier for table in tables):
        tables.append({"id": identifier})
    table = next(table for table in tables if table.get("id") == identifier)
    for key, value in values.items():
        if value is None:
            table.pop(key, None)
        elif table.get(key) != value:
            table[key] = value


def _make_id(exercise: str, name: str) -> str:
    full_name = f"{exercise}-{name}"
    identifier = re.sub(r"[^a-z0-9_]+", "-", full_name.lower())
    identifier = re.sub(r"[-_]{2,}", "-", identifier).strip("-_")
    if len(identifier) > _MAX_ID_LENGTH or not (full_name.isascii() and identifier[0].isalpha()):
        return f"q{identifier[:30].rstrip('-_')}-{compute_digest(full_name)[:6]}"
    return identifier


def _find_anchors(notebook: SourceNotebook, question: ManualQuestion) -> dict[str, Any]:
    """Return the keys by which the answer to `question` is found, also in the old tool's copy."""
    cells = notebook.cells
    texts = [normalize_key(cell.released or "") if cell.kind != "check" else "" for cell in cells]
    start = end = None
    first = question.answer.start
    for index in reversed(range(first)):
        earlier = "\n".join(texts[:index])
        candidates = _list_passages(cells[index])
        if start := next((text for text in candidates if normalize_key(text) not in earlier), None):
            first = index + 1
            break
    for index in range(question.answer.stop, len(cells)):
        between = "\n".join(texts[first:index])
        candidates = _list_passages(cells[index])
        if end := next((text for text in candidates if normalize_key(text) not in between), None):
            break
    else:
        index = len(cells)
    return {
        "starts_after": start,
        "ends_before": (end or _END_MARKER) if start else None,
        "placeholder": list(
            dict.fromkeys(
                c.released for c in cells[first:index] if c.released and c.kind != "check"
            )
        ),
    }


def _list_passages(cell: Cell) -> Iterator[str]:
    """Yield ever longer passages of `cell`, unless students edit it."""
    if cell.kind in ("prose", "given", "test") and (text := cell.released):
        unlabelled = " ".join(_LABEL.sub("", text).split())  # Questions are often renumbered.
        if len(normalize_key(unlabelled)) >= _MIN_ANCHOR_LENGTH:
            yield unlabelled[:_ANCHOR_LENGTH]
        yield from filter(normalize_key, [" ".join(text.split())])
