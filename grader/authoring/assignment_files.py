"""The files in the release of one assignment."""

import re
import tomllib
from collections.abc import Sequence
from itertools import takewhile

lazy import tomlkit

from grader.model.course import Course
from grader.model.questions import ANSWERS_FILE, build_answer_files
from grader.testing.recordings import load_graded_names, load_suite
from grader.util.files import read_text, write_atomically
lazy from grader.authoring.distribution import collect_student_files


def collect_release_files(course: Course, assignment: str | None) -> dict[str, bytes]:
    """Return the files that students get for `assignment` of `course`, or for all of it.

    Nothing of a later assignment is among them, and no file in which a student works on an
    earlier one, so that they can be copied over the earlier releases.
    """
    if assignment is None:
        return collect_student_files(course)
    required = find_required_exercises(course, course.select_assignment(assignment))
    earlier = list_earlier_exercises(course, assignment)
    files = collect_student_files(course, required)
    omitted = list_stub_files(course, earlier) | {f"exercises/{ANSWERS_FILE}"}
    omitted |= _find_unused_support_files(course, required, list(files))
    files = {name: content for name, content in files.items() if name not in omitted}

    names = [*takewhile(lambda name: name != assignment, course.settings.assignments), assignment]
    known = {*required, *earlier}
    settings = tomllib.loads(read_text(course.exercises_dir / "course.toml"))
    settings["assignments"] = {name: settings["assignments"][name] for name in names}
    settings["order"] = [name for name in course.exercises if name in known]
    files["exercises/course.toml"] = tomlkit.dumps(settings).encode()
    if "exercises/questions.toml" in files:
        table = tomllib.loads(read_text(course.exercises_dir / "questions.toml"))
        table["question"] = [q for q in table.get("question", []) if q["exercise"] in known]
        files["exercises/questions.toml"] = tomlkit.dumps(table).encode()
    return files | build_answer_files(course, assignment)


def restore_missing_stubs(course: Course) -> None:
    """Write each stub that the releases of assignments in `course` lack.

    A release omits the stubs of earlier assignments, which would replace the student's work.
    """
    if course.settings.assignments and not course.has_solutions:
        for name in course.exercises:
            if not course.get_stub_path(name).exists():
                for file, stub in load_suite(course.get_cases_path(name)).get_stubs(name).items():
                    if not (course.exercises_dir / file).exists():
                        write_atomically(course.exercises_dir / file, stub)


def list_stub_files(course: Course, exercises: Sequence[str]) -> set[str]:
    """Return the paths in `course` of the stubs of `exercises`."""
    stubs = (load_suite(course.get_cases_path(name)).get_stubs(name) for name in exercises)
    return {f"exercises/{file}" for own_stubs in stubs for file in own_stubs}


def list_earlier_exercises(course: Course, assignment: str | None) -> list[str]:
    """Return the exercises in the releases that precede `assignment` in `course.toml`."""
    tables = takewhile(lambda pair: pair[0] != assignment, course.settings.assignments.items())
    names = [name for _, table in tables for name in table.exercises if name in course.exercises]
    return find_required_exercises(course, names) if assignment and names else []


def find_required_exercises(course: Course, exercises: Sequence[str]) -> list[str]:
    """Return `exercises` of `course` with those that their code imports or their checks call."""
    graded_names = load_graded_names(course)
    required, pending = set[str](), list(exercises)
    while pending:
        if (name := pending.pop()) in required:
            continue
        required.add(name)
        suite, solution = load_suite(course.get_cases_path(name)), course.get_solution_path(name)
        code = suite.stub + (read_text(solution) if solution.exists() else "")
        called = {n for r in suite.recordings.values() for n in r.names} - {*graded_names[name]}
        pending += find_imported_exercises(course, code)
        pending += (other for other, names in graded_names.items() if called.intersection(names))
        for path in course.list_check_files(name, hidden=False):
            pending += find_imported_exercises(course, read_text(path))
    return course.select_exercises(sorted(required))


def find_imported_exercises(course: Course, code: str) -> set[str]:
    """Return the exercises of `course` that `code`, a module or a notebook, may import."""
    statements = re.findall(r"\bfrom[ .]+(\w+) +import\b|\bimport +([\w, ]+)", code)
    words = {word for module, names in statements for word in re.findall(r"\w+", module or names)}
    return words.intersection(course.exercises)


def _find_unused_support_files(course: Course, required: list[str], names: list[str]) -> set[str]:
    """Return those of `names` in data/ that only exercises other than `required` mention."""

    def read_sources(exercises: set[str]) -> str:
        paths = [path for name in exercises for path in course.list_check_files(name, hidden=True)]
        paths += [
            path
            for name in exercises
            for path in (course.get_solution_path(name), course.get_lesson_path(name))
        ]
        return "\n".join(read_text(path) for path in paths if path.exists())

    own, others = read_sources({*required}), read_sources({*course.exercises} - {*required})
    helpers = [*course.checks_dir.glob("*.py"), *course.exercises_dir.glob("*.py")]
    own += "\n".join(
        read_text(path)
        for path in helpers
        if path.stem.removeprefix("test_") not in course.exercises
    )
    files = {name: name.rpartition("/")[2] for name in names if name.startswith("exercises/data/")}
    return {
        name for name, file in files.items() if file in others and file.partition(".")[0] not in own
    }
