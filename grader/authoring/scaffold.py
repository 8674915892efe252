"""`grader new`: the two files of an exercise, and a new course if there is none."""

import contextlib
import importlib.util
import keyword
import re
from pathlib import Path

import tomlkit

from grader.errors import GraderError
from grader.model.course import FORMAT, Course
from grader.util.files import read_text, write_atomically, write_new_files
from grader.util.templates import render_template


def add_exercise(name: str, directory: Path | None) -> tuple[Course, list[str]]:
    """Add the exercise `name` to the course in `directory`, or to the current course.

    Returns the course and the paths of the new files.
    """
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or keyword.iskeyword(name):
        raise GraderError(f"{name!r} is not a valid Python module name. Use one like word_count.")
    if importlib.util.find_spec(name):
        raise GraderError(
            f"{name} is already a Python module, which would shadow it. Choose another name."
        )
    files = {
        f"solutions/{name}.py": render_template(__file__, "solution.py", name=name),
        f"exercises/checks/test_{name}.py": render_template(__file__, "checks.py", name=name),
    }
    root = directory or Path.cwd()
    if not directory:
        with contextlib.suppress(GraderError):
            root = Course.find().root
    contents = {path: text.encode() for path, text in files.items()} | render_course_files(root)
    write_new_files(root, contents)
    _append_to_order(Course(root), name)
    return Course(root), list(contents)


def render_course_files(root: Path) -> dict[str, bytes]:
    """Return the files that start a course at `root`, or nothing if there is one."""
    if Course(root).checks_dir.is_dir():
        return {}
    files = {
        "exercises/course.toml": render_template(__file__, "course.toml", format=FORMAT),
        ".gitignore": render_template(__file__, "gitignore"),
    }
    return {name: text.encode() for name, text in files.items() if not (root / name).exists()}


def _append_to_order(course: Course, name: str) -> None:
    """Append `name` to `order`. Unlisted exercises come last in any case."""
    path = course.exercises_dir / "course.toml"
    if path.exists() and "order" in (document := tomlkit.parse(read_text(path))):
        document["order"] = [*(other for other in course.exercises if other != name), name]
        write_atomically(path, tomlkit.dumps(document))
