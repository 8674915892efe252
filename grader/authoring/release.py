"""`grader release` and `grader init`: a directory in which a student can start working."""

from pathlib import Path

from grader.authoring.assignment_files import (
    collect_release_files,
    list_earlier_exercises,
    list_stub_files,
)
from grader.authoring.distribution import collect_builtin_files
from grader.authoring.notebooks import build_notebook_files
from grader.authoring.wheel import build_install_files
from grader.model.course import Course, get_builtin_course
from grader.model.questions import ANSWERS_FILE
from grader.util.archives import build_zip
from grader.util.files import write_atomically, write_new_files
from grader.util.templates import render_files


def write_builtin_course(directory: Path) -> None:
    """Write the built-in course's student files and notebook to `directory`."""
    course = get_builtin_course()
    files = collect_builtin_files() | build_notebook_files(course)
    readme = render_files(
        __file__, "README.md", title=course.settings.title, assignment=None, has_wheel=False
    )
    write_new_files(directory, files | readme)


def is_release_directory(path: Path) -> bool:
    """Return whether `path` holds a release, to which another assignment can be added."""
    return Course(path).cases_dir.is_dir() and not Course(path).solutions_dir.exists()


def write_release(
    course: Course, target: Path, extra_files: dict[str, bytes], assignment: str | None = None
) -> None:
    """Write a release of `course`, with `extra_files`, to the directory or zip file `target`.

    The release of an `assignment` can be added to a directory that has an earlier one. It then
    keeps every file in which a student may have worked.
    """
    earlier = list_earlier_exercises(course, assignment)
    own = [name for name in course.select_assignment(assignment) if name not in earlier]
    files = collect_release_files(course, assignment)
    files |= build_notebook_files(course, own, assignment or "course") if own else {}
    files |= build_install_files(course) | extra_files
    names = ("README.md", ".gitignore", ".python-version")
    files |= render_files(
        __file__, *names, title=course.settings.title, assignment=assignment, has_wheel=True
    )
    if target.suffix.lower() == ".zip":
        write_atomically(target, build_zip({f"{target.stem}/{n}": c for n, c in files.items()}))
    elif assignment and is_release_directory(target):
        stubs = list_stub_files(course, course.exercises)
        for name, content in files.items():
            is_work = name in stubs or name.endswith((".ipynb", ANSWERS_FILE, ".gitignore"))
            if not (is_work and (target / name).exists()):
                write_atomically(target / name, content)
    else:
        write_new_files(target, files)
