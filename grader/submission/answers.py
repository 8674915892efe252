"""Finding written answers in a student's text files and notebooks."""

import contextlib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

import msgspec

from grader.errors import SubmissionError
from grader.model.course import Course
from grader.model.questions import Question, build_answer_files, normalize_key
from grader.submission.answer_parts import (
    Answer,
    Part,
    build_answer,
    build_markdown_part,
    embed_attachments,
    read_outputs,
    remove_attachments,
)
from grader.submission.notebook import MAX_PROSE_MB, read_raw_cells
from grader.submission.programs import NOTEBOOK_SUFFIXES
from grader.util.files import write_atomically

TEXT_SUFFIXES = (".md", ".markdown", ".txt")
_MAX_TEXT_MB = 1
# Tolerates the backslashes and bold markup that editors add, and a missing # or points suffix.
_HEADING = re.compile(
    r"(?P<marks>[#*\\ \t]{0,20})question[ \t:`*\\]{1,9}(?P<id>\w[\w\\-]{0,80})[ \t`*\\:]{0,9}"
    r"(?P<points>\([^()]{0,30}points?\))?(?P<rest>.*)",
    re.IGNORECASE,
)
_LABEL = re.compile(r"^[>*_\\ \t]{0,9}your answer[*_\\]{0,4}:(?:(?:\\?[*_]){2})?", re.I | re.M)
_BLANK_QUESTION = re.compile(r"^### Question `.*\)\n\n(>.*\n)+", re.MULTILINE)
_NEW_TOPIC = re.compile(r"\s*##? ")
_END_MARKER = re.compile(r"\s*<!--\s*END QUESTION\s*-->\s*")
_BASE64 = re.compile(r";base64,[A-Za-z0-9+/=]+")


@dataclass
class Answers:
    """A student's answers."""

    by_id: dict[str, Answer] = field(default_factory=dict)  # By question id. Never blank.
    unread: list[str] = field(default_factory=list)  # Answer files with no question heading.

    @property
    def texts(self) -> dict[str, str]:
        """The answers as plain text, by question id."""
        return {identifier: answer.text for identifier, answer in self.by_id.items()}


class _Cell(NamedTuple):
    kind: str
    text: str
    raw: msgspec.Raw = msgspec.Raw(b"null")  # The outputs of code, or else the attachments.


type _Section = list[str | _Cell]  # Lines of prose, and code cells.


def find_answers(files: dict[str, bytes], questions: Sequence[Question]) -> Answers:
    """Return the written answers to `questions` in `files`.

    Different answers to one question are concatenated, each labelled with its file name.
    """
    answers, questions = Answers(), [question for question in questions if not question.code]
    versions_by_id: dict[str, dict[str, tuple[str, Answer]]] = {}
    prose_by_id: dict[str, dict[str, str]] = {}
    for name, content in sorted(files.items()) if questions else []:
        cells = _read_cells(name, content)
        sections = list(_split_sections(cells, questions))
        if _is_notebook(name):
            headed_ids = {question.id for question, _ in sections}
            anchored = (q for q in questions if q.starts_after and q.id not in headed_ids)
            sections += [(q, section) for q in anchored if (section := _find_anchored(cells, q))]
        for question, section in sections:
            if parts := list(_build_parts(section, question, name, files)):
                answer = build_answer(parts)
                versions_by_id.setdefault(question.id, {}).setdefault(answer.digest, (name, answer))
            if prose := _extract_prose(section, question, name):
                prose_by_id.setdefault(question.id, {}).setdefault(prose, name)
        if not sections and "answer" in name.rpartition("/")[2].casefold():
            answers.unread.append(name)
    for identifier, versions in versions_by_id.items():
        parts = []
        for name, answer in versions.values():
            parts += [Part("label", name)] * (len(versions) > 1) + list(answer.parts)
        texts = prose_by_id.get(identifier, {})
        labelled = (f"[In {name}]\n{text}" for text, name in texts.items())
        prose = "\n\n".join(labelled if len(texts) > 1 else texts)
        answers.by_id[identifier] = build_answer(parts, prose)
    return answers


def refresh_form(course: Course) -> None:
    """Write the blank answer form into `course`, unless the existing form contains answers."""
    for name, blank in build_answer_files(course).items():
        path = course.root / name
        if not path.exists() or _is_blank(path.read_bytes(), blank):
            write_atomically(path, blank)


def _is_blank(form: bytes, current: bytes) -> bool:
    """Return whether `form` has only questions, possibly older ones, and lines of `current`."""
    known_lines = {line.strip() for line in current.decode().splitlines()}
    remainder = _BLANK_QUESTION.sub("", "\n".join(form.decode("utf-8-sig", "replace").splitlines()))
    return all(line.strip() in known_lines for line in remainder.splitlines())


def _is_notebook(name: str) -> bool:
    return ".ipynb" in PurePosixPath(name.lower()).suffixes


def _read_cells(name: str, content: bytes) -> list[_Cell]:
    """Return the cells of a notebook, or a text file as one cell."""
    if name.lower().endswith(NOTEBOOK_SUFFIXES):
        with contextlib.suppress(SubmissionError):  # Already reported by grading.
            cells = [_Cell(*cell) for cell in read_raw_cells(name, content)]
            prose = (_BASE64.sub("", cell.text) for cell in cells if cell.kind != "code")
            return cells if sum(map(len, prose)) <= MAX_PROSE_MB << 20 else []
    elif name.lower().endswith(TEXT_SUFFIXES) and len(content) <= _MAX_TEXT_MB << 20:
        return [] if _is_notebook(name) else [_Cell("text", content.decode("utf-8-sig", "replace"))]
    return []


def _split_lines(cell: _Cell) -> list[str]:
    text = embed_attachments(cell.text, cell.raw)
    return [*unicodedata.normalize("NFC", text).splitlines(), ""]


def _split_sections(
    cells: list[_Cell], questions: Sequence[Question]
) -> Iterator[tuple[Question, _Section]]:
    by_key = {normalize_key(question.id): question for question in questions}
    sections: list[tuple[Question | None, _Section]] = [(None, [])]
    for cell in cells:
        if cell.kind == "code":
            sections[-1][1].append(cell)
            continue
        if _NEW_TOPIC.match(cell.text) and not re.match(r"[^\n]*answer", cell.text.lstrip(), re.I):
            sections.append((None, []))
        for line in _split_lines(cell):
            heading = _HEADING.fullmatch(line)
            question = by_key.get(normalize_key(heading["id"])) if heading else None
            # "Question 3 asks..." inside an answer is not a heading.
            if heading and (
                heading["points"] or (question and ("#" in heading["marks"] or not heading["rest"]))
            ):
                sections.append((question, [heading["rest"].strip("*:# ")]))
            elif _END_MARKER.fullmatch(line):
                sections.append((None, []))
            else:
                sections[-1][1].append(line.rstrip())
    yield from ((question, section) for question, section in sections if question)


def _find_anchored(cells: list[_Cell], question: Question) -> _Section:
    """Return the `cells` between the anchors of `question`, or the one after `starts_after`."""
    start, end = normalize_key(question.starts_after or ""), question.ends_before
    index = next((i for i, c in enumerate(cells) if start in normalize_key(c.text)), len(cells))
    following = cells[index + 1 :]
    if end:
        end = normalize_key(end)
        following = list(takewhile(lambda cell: end not in normalize_key(cell.text), following))
    section: _Section = []
    for cell in following if end else following[:1]:
        section += [cell] if cell.kind == "code" else _split_lines(cell)
    return [item for item in section if not (isinstance(item, str) and _END_MARKER.fullmatch(item))]


def _build_parts(
    section: _Section, question: Question, name: str, files: dict[str, bytes]
) -> Iterator[Part]:
    """Yield the parts of `section`, which is in the file `name` of `files`."""
    blanks = [[], *(text.split() for text in question.placeholder)]
    for index, (is_prose, items) in enumerate(groupby(section, lambda x: isinstance(x, str))):
        if not is_prose:
            for cell in items:
                if isinstance(cell, _Cell) and cell.text.split() not in blanks:
                    yield Part("code", "\n".join(map(str.rstrip, cell.text.rstrip().splitlines())))
                    yield from read_outputs(cell.raw)
            continue
        text = "\n".join(map(str, items))
        text = text.strip() if index else _strip_question(text, question)
        if text.split() not in blanks:
            yield build_markdown_part(text, name, files)


def _extract_prose(section: _Section, question: Question, name: str) -> str:
    """Return `section` of the file `name` without code and pictures, as format 1 hashed it."""
    prose = "\n".join(item for item in section if isinstance(item, str))
    if _is_notebook(name):
        prose = _BASE64.sub(";base64,", remove_attachments(prose))
    return _strip_question(prose, question)


def _strip_question(section: str, question: Question) -> str:
    above, *below = _LABEL.split(section, maxsplit=1)
    question_key = normalize_key(question.text)
    # The question may have been reworded since the release.
    reworded = bool(below) and question_key not in normalize_key(above)

    def is_question(line: str) -> bool:
        if line.lstrip().startswith(">"):
            return reworded or normalize_key(line) in question_key
        return len(line) > 30 and normalize_key(line) in question_key

    answer_lines = [line for line in above.split("\n") if not is_question(line)]
    return re.sub(r"\n{3,}", "\n\n", "\n".join([*answer_lines, *below])).strip()
