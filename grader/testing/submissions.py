"""Assembling a submission from a student's files."""

import posixpath
import re
from pathlib import Path

from grader.analysis.file_selection import FileSelector, get_module_name
from grader.errors import SubmissionError
from grader.model.course import Course
from grader.model.submission import Program, Submission
from grader.submission.files import read_files, read_node
from grader.submission.magics import MagicTranslator
from grader.submission.programs import CODE_SUFFIXES, NOTEBOOK_SUFFIXES, read_program
from grader.submission.tree import Node, read_disk_node
from grader.util.archives import build_zip

# What `exercises/` holds besides the student's work.
COURSE_PARTS = (
    *("checks/", "cases/", "data/", "lessons/", "hints/"),
    *("pictures.py", "course.toml", "questions.toml"),
)
_COURSE_FILE = re.compile(r"(.*/|)(?:checks/test_\w+\.py|cases/\w+\.cases)")
_RELEASE_PARTS = ("vendor/", "requirements.txt", "README.md", "LICENSE")
_MAX_LISTED_FILES = 8


def read_submission(source: Path | Course, graded_names: dict[str, list[str]]) -> Submission:
    """Return the submission at `source`. If it cannot be read, it has a `read_error`."""
    notes: list[str] = []
    try:
        submission = assemble_submission(read_work(source, notes), graded_names)
    except SubmissionError as error:
        return make_unreadable_submission(str(error), graded_names)
    submission.notes.extend(notes)
    return submission


def make_unreadable_submission(reason: str, graded_names: dict[str, list[str]]) -> Submission:
    """Return a submission that fails every exercise in `graded_names` for `reason`."""
    missing = dict.fromkeys(graded_names, reason)
    return Submission(missing=missing, attention=[reason], read_error=reason)


def read_work(source: Path | Course, notes: list[str] | None = None) -> dict[str, bytes]:
    """Return the files at `source`. `notes` receives a sentence for each that is left out."""
    if isinstance(source, Path):
        return read_files(source, notes)
    nodes = [read_disk_node(path) for path in list_work_paths(source)]
    return read_node(Node("exercises", "directory", children=lambda: nodes), notes)


def list_work_paths(course: Course) -> list[Path]:
    """Return where a student works in `course`: in `exercises/`, and in notebooks beside it."""
    given = {part.rstrip("/") for part in COURSE_PARTS}.union(course.settings.support)
    inside = [path for path in course.exercises_dir.iterdir() if path.name not in given]
    return sorted(path for path in [*inside, *course.root.glob("*.ipynb")] if path.exists())


def assemble_submission(files: dict[str, bytes], graded_names: dict[str, list[str]]) -> Submission:
    """Select the graded file among `files` for each exercise. A conflict is never guessed."""
    files = _remove_course_files(files)
    programs: dict[str, Program] = {}
    errors: dict[str, str] = {}
    translator = MagicTranslator()
    for name in filter(lambda name: name.lower().endswith(CODE_SUFFIXES), files):
        try:
            programs[name] = read_program(name, files[name], translator)
        except SubmissionError as error:
            errors[name] = str(error)
    selector, submission = FileSelector(programs, graded_names), Submission()
    for exercise in graded_names:
        named = selector.find_named_files(exercise, files)
        match selector.find_candidates(exercise, named):
            case [file]:
                submission.exercises[exercise] = file
            case [first, second, *_]:
                submission.missing[exercise] = (
                    f"Both {first} and {second} hold work on {exercise}, so neither was graded. "
                    "Keep only one."
                )
            case _ if named:
                reason = f"{named[0]} is not a Python file or a notebook."
                submission.missing[exercise] = errors.get(named[0], reason)
    used = _find_used_files(submission, files, programs)
    submission.programs.update({file: programs[file] for file in used if file in programs})
    submission.files.update(_select_workspace_files(files, submission))
    submission.notes.extend(selector.find_markdown_answers())
    # Stubs beside a notebook, and a blank notebook beside the files, are not worth a note.
    unused = [
        name
        for name in files
        if name not in used
        and not (used and (selector.is_stub(name) or name.endswith("answers.md")))
    ]
    problems = list(dict.fromkeys([*submission.missing.values(), *errors.values()]))
    is_incomplete = len(submission.exercises) < len(graded_names)
    (submission.attention if is_incomplete else submission.notes).extend(problems)
    ignored = [name for name in unused if not any(name in problem for problem in problems)]
    listed, excess = ", ".join(ignored[:_MAX_LISTED_FILES]), len(ignored) - _MAX_LISTED_FILES
    if ignored:
        submission.notes.append(f"Not graded: {listed}{f' and {excess} more' * (excess > 0)}.")
    if not submission.exercises and not problems:
        reason = f"No work on this course was found in {listed}."
        submission.attention.append(reason if ignored else "No files were handed in.")
    return submission


def _remove_course_files(files: dict[str, bytes]) -> dict[str, bytes]:
    """Remove the checks, cases and lessons, in case a whole course directory was submitted."""
    prefixes: list[str] = []
    for directory in {match[1] for name in files if (match := _COURSE_FILE.fullmatch(name))}:
        prefixes += [directory + part for part in COURSE_PARTS]
        prefixes += [directory.removesuffix("exercises/") + part for part in _RELEASE_PARTS]
    return {name: data for name, data in files.items() if not name.startswith(tuple(prefixes))}


def _find_used_files(
    submission: Submission, files: dict[str, bytes], programs: dict[str, Program]
) -> list[str]:
    """Return the graded files, and those that they mention. The others can be opened too."""
    used = list(dict.fromkeys(submission.exercises.values()))
    remaining = [name for name in files if name not in used]
    for program in filter(None, map(programs.get, used)):
        text = "\n".join(cell.text for cell in program.cells) if remaining else ""
        words = set(re.findall(r"\w+", " ".join(re.findall(r"(?m)^.*\bimport.*$", text))))
        for name in list(remaining):
            module = get_module_name(name)
            is_imported = (
                name in programs and module in words and module not in submission.exercises
            )
            if not name.lower().endswith(NOTEBOOK_SUFFIXES) and (
                is_imported or (name not in programs and posixpath.basename(name) in text)
            ):
                used.append(name)
                remaining.remove(name)
    return used


def _select_workspace_files(files: dict[str, bytes], submission: Submission) -> dict[str, bytes]:
    """Return `files` without notebooks, and with each zip of data packed again."""
    selected: dict[str, bytes] = {}
    archives: dict[str, dict[str, bytes]] = {}
    for name, content in files.items() if submission.exercises else []:
        archive, separator, member = name.rpartition(".zip/")
        if separator and not any(
            file.startswith(archive + separator) for file in submission.programs
        ):
            archives.setdefault(f"{archive}.zip", {})[member] = content
        elif not name.lower().endswith(NOTEBOOK_SUFFIXES):
            selected[name] = content
    return selected | {name: build_zip(members) for name, members in archives.items()}
