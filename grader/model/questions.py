"""Manually marked questions, their marking guides, and the form in which students answer them."""

import copy
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from grader.errors import GraderError
from grader.model.course import Course, read_toml
from grader.util.files import compute_digest
from grader.util.text import format_count

ANSWERS_FILE = "answers.md"
ANSWER_LABEL = "**Your answer:**"

_INSTRUCTIONS = (
    "# Written answers\n\n"
    'Write below each "Your answer". Keep the headings, and hand this file in with your code.'
)


_Text = Annotated[str, Meta(pattern=r"\S")]
_Anchor = Annotated[str, Meta(pattern=r"[^\W_]")]


class Question(Struct, frozen=True, forbid_unknown_fields=True):
    """One entry of `exercises/questions.toml`, which students get."""

    id: Annotated[str, Meta(pattern=r"\A[a-z][a-z0-9]*([-_][a-z0-9]+)*\Z", max_length=40)]
    exercise: str
    text: _Text  # Markdown.
    points: Annotated[float, Meta(ge=0, le=10**6)] = 1
    # The top-level names whose code is the answer. True stands for all code of the exercise.
    code: bool | tuple[str, ...] = False
    # Text in the notebook cells that enclose an answer without a heading.
    starts_after: _Anchor | None = None
    ends_before: _Anchor | None = None
    placeholder: tuple[str, ...] = ()  # Cells that count as blank.

    def __post_init__(self) -> None:
        if self.ends_before and not self.starts_after:
            raise ValueError("`ends_before` needs `starts_after`")
        if self.code and self.starts_after:
            raise ValueError("Give either `code` or `starts_after`")

    def format_markdown(self) -> str:
        """Return the question and an empty answer section, for a file or a notebook cell."""
        quoted = "\n".join(f"> {line}".rstrip() for line in self.text.strip().splitlines())
        heading = f"### Question `{self.id}` ({format_count(self.points, 'point')})"
        return f"{heading}\n\n{quoted}\n\n{ANSWER_LABEL}\n\n"


class _QuestionsFile(Struct, forbid_unknown_fields=True):
    question: list[Question] = []


class RubricItem(Struct, frozen=True, forbid_unknown_fields=True):
    """Points, which may be negative, and the reason that the student reads."""

    points: Annotated[float, Meta(ge=-(10**6), le=10**6)]
    text: _Text
    id: str = ""  # Default: a digest of `text`.


class MarkingGuide(Struct, frozen=True, forbid_unknown_fields=True):
    """One entry of `solutions/questions.toml`, which students never get."""

    id: str
    answer: str = ""  # The model answer, in Markdown.
    rubric: tuple[RubricItem, ...] = ()
    deduct: bool | None = None  # Whether marks start at full points. Default: if no item adds any.


class _GuidesFile(Struct, forbid_unknown_fields=True):
    question: list[MarkingGuide] = []


def normalize_key(text: str) -> str:
    """Return `text` without case, spacing and punctuation, which editors may change."""
    return re.sub(r"[\W_]", "", text.casefold())


def read_questions(course: Course) -> list[Question]:
    """Return every question of `course` in file order, even those on unknown exercises."""
    path = course.exercises_dir / "questions.toml"
    try:
        questions = read_toml(path, _QuestionsFile).question if path.exists() else []
    except GraderError as error:
        if match := re.search(r"unknown field `(rubric|deduct|(model_)?answer)`", str(error)):
            raise GraderError(
                f"{path} has `{match[1]}`, and students get that file. Put `answer`, `rubric` and "
                "`deduct` in solutions/questions.toml, in a [[question]] with the same `id`."
            ) from error
        raise
    seen = set()
    for question in questions:
        if (key := normalize_key(question.id)) in seen:
            raise GraderError(
                f"{path} has two questions with ids like {question.id!r}. Rename one."
            )
        seen.add(key)
    return questions


def load_questions(
    course: Course, exercises: Sequence[str] | None = None, *, include_code: bool = False
) -> list[Question]:
    """Return the questions of `course` on `exercises` (default: all), in teaching order.

    Questions on code need no written answer, and are omitted unless `include_code` is true.
    """
    questions = [q for q in read_questions(course) if include_code or not q.code]
    return [
        q for name in course.select_exercises(exercises) for q in questions if q.exercise == name
    ]


def get_guides_path(course: Course) -> Path:
    """Return the path of the model answers and rubrics of `course`."""
    return course.solutions_dir / "questions.toml"


def read_guides(course: Course) -> dict[str, MarkingGuide]:
    """Return the marking guides of `course` by question id. Every rubric item has an id."""
    path = get_guides_path(course)
    if not path.exists():
        return {}
    known_ids, guides = {question.id for question in read_questions(course)}, {}
    for guide in read_toml(path, _GuidesFile).question:
        if guide.id not in known_ids:
            raise GraderError(
                f"{path} has the id {guide.id!r}, which exercises/questions.toml lacks. "
                "Correct or remove it."
            )
        if guide.id in guides:
            raise GraderError(f"{path} has two questions with the id {guide.id!r}. Merge them.")
        items = [copy.replace(i, id=i.id or compute_digest(i.text)[:8]) for i in guide.rubric]
        if len({item.id for item in items}) < len(items):
            raise GraderError(
                f"{path}: two rubric items of {guide.id!r} have the same id or text. Change one."
            )
        guides[guide.id] = copy.replace(guide, rubric=tuple(items))
    return guides


def build_answer_files(course: Course, assignment: str | None = None) -> dict[str, bytes]:
    """Return the blank answer form of `course` by path, or {} if there are no questions.

    Each `assignment` has a form of its own, so that its release replaces no earlier answers.
    """
    questions = load_questions(course, course.select_assignment(assignment))
    questions = [q for q in questions if not q.starts_after]  # Those are answered in a notebook.
    form = "\n\n".join([_INSTRUCTIONS, *(question.format_markdown() for question in questions)])
    return {f"exercises/{get_form_name(assignment)}": form.encode()} if questions else {}


def get_form_name(assignment: str | None) -> str:
    """Return the file name of the answer form of `assignment`, or of the whole course."""
    return f"{assignment}-{ANSWERS_FILE}" if assignment else ANSWERS_FILE
