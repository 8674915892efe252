"""`grader pack` and `grader reset`: the commands that write a student's files."""

import itertools
from pathlib import Path

from grader.analysis.drafts import Draft
from grader.authoring.assignment_files import find_imported_exercises, find_required_exercises
from grader.errors import GraderError
from grader.grading.api import grade_submission
from grader.model.course import Course
from grader.model.questions import get_form_name, load_questions
from grader.model.submission import Program
from grader.reporting.terminal import render_text
from grader.submission.answers import find_answers
from grader.testing import recordings
from grader.testing.submissions import assemble_submission, read_submission, read_work
from grader.util.archives import build_zip
from grader.util.files import write_atomically
from grader.util.text import escape_control_characters, format_count


def pack_submission(
    course: Course, target: Path, assignment: str | None = None, *, colour: bool
) -> str:
    """Zip the work in `course` to `target`, grade that file, and return a report in `colour`.

    If `assignment` is given, the work on other assignments is omitted unless it is imported.
    """
    exercises = course.select_assignment(assignment)
    if target.suffix.lower() != ".zip":
        raise GraderError(f"{target} is not a .zip path. Pass another --out.")
    if target.resolve().is_relative_to(course.exercises_dir):
        raise GraderError(f"{target} is inside exercises/, so it would be graded. Move --out.")
    problems: list[str] = []
    files = read_work(course, problems)
    write_atomically(
        target, build_zip(_select_files(course, assignment, files) if assignment else files)
    )
    files = read_work(target)
    lines = [
        f"Packed {target} with {format_count(len(files), 'file')}:",
        *_describe_files(course, files),
    ]
    if questions := load_questions(course, exercises):
        answered = find_answers(files, questions).texts
        lines += ["", f"Written answers: {len(answered)} of {len(questions)}."]
        if unanswered := [question.id for question in questions if question.id not in answered]:
            lines[-1] += f" Not answered: {', '.join(unanswered)}."
    lines += [f"Problem: {note}" for note in problems]
    result = grade_submission(target, course=course, select=exercises, locate_faults=False)
    report = render_text(result, colour=colour)
    return escape_control_characters("\n".join(lines)) + f"\n\n{report}"


def _select_files(course: Course, assignment: str, files: dict[str, bytes]) -> dict[str, bytes]:
    """Return `files` without those that only another assignment than `assignment` uses."""
    graded = assemble_submission(files, recordings.load_graded_names(course)).exercises
    others = set(course.settings.assignments) - {assignment}
    omitted = {name for other in others for name in (get_form_name(other), f"{other}.ipynb")}
    omitted |= {*graded.values(), *(f"{name}.py" for name in course.exercises)}
    omitted |= {name for name in files if name.endswith(".ipynb")} & {
        f"{e}.ipynb" for e in course.exercises
    }
    needed = set(find_required_exercises(course, course.select_assignment(assignment)))
    while True:
        omitted -= {name for e in needed for name in (f"{e}.py", f"{e}.ipynb", graded.get(e))}
        kept = {name: content for name, content in files.items() if name not in omitted}
        code = (content for name, content in kept.items() if name.endswith((".py", ".ipynb")))
        imported = find_imported_exercises(course, b"\n".join(code).decode(errors="replace"))
        if imported <= needed:
            return kept
        needed |= imported


def _describe_files(course: Course, files: dict[str, bytes]) -> list[str]:
    graded_names, questions = recordings.load_graded_names(course), load_questions(course)
    submission = assemble_submission(files, graded_names)
    width = max(map(len, files), default=0)
    lines = []
    for name, content in sorted(files.items()):
        draft = Draft(submission.programs.get(name, Program([])))
        graded = [exercise for exercise, file in submission.exercises.items() if file == name]
        names = [function for exercise in graded for function in graded_names[exercise]]
        roles = [f"{draft.count_written(names)} of {len(names)} written"] if names else []
        if answers := find_answers({name: content}, questions).texts:
            roles.append(format_count(len(answers), "answer"))
        role = ", ".join(roles) or (
            "used by your code" if name in submission.programs else "not graded"
        )
        lines.append(f"  {name:<{width}}  {len(content) / 1000:8.1f} kB  {role}")
    return lines


def reset_exercise(course: Course, name: str) -> str:
    """Back up the exercise `name` of `course`, restore its stub, and return a message."""
    (exercise,) = course.select_exercises(
        [Path(name).name.removesuffix(".py").removesuffix(".ipynb")]
    )
    lines = []
    for file, stub in (
        recordings.load_suite(course.get_cases_path(exercise)).get_stubs(exercise).items()
    ):
        path = course.exercises_dir / file
        stem = file.removesuffix(path.suffix).replace("/", ".")
        lines.append(f"{path.relative_to(course.root)} is the original stub again.")
        if path.exists() and (work := path.read_bytes()) != stub.encode():
            directory = course.root / ".grader" / "backups"
            candidates = (directory / f"{stem}-{n}{path.suffix}" for n in itertools.count(1))
            backup = next(candidate for candidate in candidates if not candidate.exists())
            write_atomically(backup, work)
            lines.append(f"Your version is kept as {backup}")
        write_atomically(path, stub)
    path = course.get_stub_path(exercise)
    relative_path = path.relative_to(course.root)
    graded = read_submission(course, recordings.load_graded_names(course)).exercises.get(
        exercise, path.name
    )
    if not graded.endswith(path.name):
        lines.append(
            f"Your work on {exercise} in {graded} is unchanged, and is still graded. "
            f"To start again there, copy the functions from {relative_path}."
        )
    return escape_control_characters("\n".join(lines))
