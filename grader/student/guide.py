"""The paths and written questions that a report points a student to."""

import os
from pathlib import Path

from grader.model.course import Course
from grader.model.questions import ANSWERS_FILE, load_questions
from grader.model.result import Result
from grader.model.submission import Submission
from grader.reporting.feedback import Guide
from grader.submission.answers import find_answers
from grader.testing.submissions import read_work


def build_guide(course: Course, path: Path | None, submission: Submission, result: Result) -> Guide:
    """Return the guide to `result`, for the `submission` read from `path` or from `course`."""
    guide = Guide(answers_path=_format_path(course.exercises_dir / ANSWERS_FILE))
    for file in submission.programs:
        found = find_source_path(course, path, file)
        guide.paths[file] = _format_path(found) if found else file
    for exercise in course.exercises:
        if course.get_lesson_path(exercise).exists():
            guide.lessons[exercise] = _format_path(course.get_lesson_path(exercise))
    # A student who has not started an exercise is not reminded of its questions.
    started = {check.exercise for check in result.checks if check.status != "todo"}
    if (
        started
        and (questions := load_questions(course, sorted(started)))
        and not submission.read_error
    ):
        answers = find_answers(read_work(path or course), questions).texts
        guide.unanswered = [question.id for question in questions if not answers.get(question.id)]
    if any(program.notebook for program in submission.programs.values()):
        guide.answers_path = "your notebook"
    elif path:
        guide.answers_path = ANSWERS_FILE
    return guide


def find_source_path(course: Course, path: Path | None, file: str) -> Path | None:
    """Return where `file` of the submission at `path`, or in `course`, is. None if in a zip."""
    if path:
        paths = [path / file, *([path] if path.name == file else [])]
    else:
        paths = [course.exercises_dir / file, course.root / file]
    return next(filter(Path.is_file, paths), None)


def _format_path(path: Path) -> str:
    path, directory = path.resolve(), Path.cwd()
    is_near = path.is_relative_to(directory.parent) and directory.parent != Path(directory.anchor)
    return os.path.relpath(path) if is_near or path.is_relative_to(directory) else str(path)
