"""Reading the answers to written and code questions from stored attempts."""

import ast
import contextlib
import copy
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from grader.classroom.storage.formats import StoredAttempt
from grader.classroom.storage.store import Store
from grader.errors import SubmissionError
from grader.model.course import Course
from grader.model.questions import Question
from grader.model.submission import Program, Submission
from grader.submission.answer_parts import Part, build_answer
from grader.submission.answers import Answers, find_answers
from grader.submission.programs import read_program
lazy from grader.testing.recordings import load_graded_names
lazy from grader.testing.submissions import assemble_submission


class AnswerReader:
    """Finds the answers to `questions` of `course` in the attempts of `store`.

    If `is_cached` is true, `read_texts` reads each attempt only once.
    """

    def __init__(
        self, store: Store, course: Course, questions: list[Question], *, is_cached: bool = False
    ) -> None:
        self.questions = questions
        self._store, self._course = store, course
        self._cache: dict[str, Answers] | None = {} if is_cached else None

    def read_answers(
        self, attempt: StoredAttempt | None, questions: Sequence[Question] | None = None
    ) -> Answers:
        """Return the answers in `attempt` to `questions` (default: all), with their parts."""
        files = self._store.load_attempt(attempt) if self.questions else {}
        answers = find_answers(files, self.questions)
        if code_questions := [
            question for question in questions or self.questions if question.code
        ]:
            submission = assemble_submission(files, self._graded_names)
            for question in code_questions:
                programs = _list_programs(submission, question.exercise)
                if code := self.extract_code(programs, question):
                    answers.by_id[question.id] = build_answer([Part("code", code)])
        return answers

    def read_texts(self, attempt: StoredAttempt | None) -> Answers:
        """Return the answers in `attempt` without their parts, which may be large."""
        key = attempt.digest if attempt else ""
        if self._cache is not None and key in self._cache:
            return self._cache[key]
        answers = self.read_answers(attempt)
        answers.by_id = {name: copy.replace(a, parts=()) for name, a in answers.by_id.items()}
        if self._cache is not None:
            self._cache[key] = answers
        return answers

    def list_code_names(self, question: Question) -> Sequence[str]:
        """Return the top-level names that the code `question` is about."""
        if isinstance(question.code, tuple):
            return question.code
        return self._graded_names.get(question.exercise, [])

    def extract_code(self, programs: Iterable[Program], question: Question) -> str:
        """Return the code in `programs` that answers `question`."""
        names = {name.partition(".")[0] for name in self.list_code_names(question)}
        pieces = []
        for program, cell in ((p, c) for p in programs for c in p.cells):
            text = "\n".join(line.rstrip() for line in cell.text.split("\n")).strip("\n")
            definitions = list(_find_definitions(text, names))
            if question.code is not True:
                pieces += definitions
            elif definitions or not program.notebook:
                pieces.append(text)
        return "\n\n\n".join(filter(None, pieces))

    @cached_property
    def _graded_names(self) -> dict[str, list[str]]:
        return load_graded_names(self._course)


def _list_programs(submission: Submission, exercise: str) -> Iterator[Program]:
    """Yield the graded file of `exercise` in `submission`, or each module of its package."""
    file = submission.exercises.get(exercise, "")
    if not file.endswith("/__init__.py"):
        yield from filter(None, [submission.programs.get(file)])
        return
    for name, content in sorted(submission.files.items()):
        if name.startswith(file.removesuffix("__init__.py")) and name.endswith(".py"):
            with contextlib.suppress(SubmissionError):  # Grading has reported it.
                yield read_program(name, content)


def _find_definitions(text: str, names: Collection[str]) -> Iterator[str]:
    """Yield each definition of `names` in `text` with its comments, or all of unparsable code."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except SyntaxError, ValueError, RecursionError, MemoryError:
        if any(name in text for name in names):
            yield text
        return
    lines = text.split("\n")
    for node in tree.body:
        if not any(name in names for name in _list_bound_names(node)):
            continue
        start = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]) - 1
        end = node.end_lineno or node.lineno
        while start and lines[start - 1].startswith("#"):
            start -= 1
        while end < len(lines) and lines[end][:1].isspace() and lines[end].lstrip()[0] == "#":
            end += 1
        yield "\n".join(lines[start:end])


def _list_bound_names(statement: ast.stmt) -> Iterator[str]:
    """Yield the module-level names that `statement` binds, also inside its blocks."""
    pending: list[ast.AST] = [statement]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.alias):
            yield node.asname or node.name
        else:
            pending += ast.iter_child_nodes(node)
