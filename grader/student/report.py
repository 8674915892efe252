"""`grader report`: one submission's result on the public cases, with pictures."""

from collections.abc import Sequence
from pathlib import Path

from grader.grading.api import grade_work
from grader.model.course import Course
from grader.model.questions import load_questions
from grader.model.result import Result
from grader.reporting.html import render_page
from grader.student.pictures import draw_pictures
from grader.submission.answers import find_answers
from grader.testing.submissions import read_work
from grader.util.files import require_replaceable, write_atomically

_SIGNATURE = b'<meta name="generator" content="grader">'


def write_report(course: Course, path: Path | None, names: Sequence[str], output: Path) -> Result:
    """Grade `names` in the submission at `path`, or in `course`, and write HTML to `output`."""
    require_replaceable(output, _SIGNATURE, "a report")
    with grade_work(path, course, names) as graded:
        judge, submission = graded.judge, graded.worker.submission
        judge.locate_faults(graded.worker, graded.result)
        graded.worker.close()  # The pictures need a worker of their own.
        result = graded.result.redact()
        pictures = {} if submission.read_error else draw_pictures(judge, submission, result)
    questions, source = load_questions(course, list(result.group_by_exercise())), path or course
    answers = {} if submission.read_error else find_answers(read_work(source), questions).texts
    page = render_page(
        "student",
        course=course.settings.title,
        source=path.resolve().name if path else "",
        result=result,
        pictures=pictures,
        questions=questions,
        answers=answers,
    )
    write_atomically(output, page)
    return result
