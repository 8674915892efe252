"""The source files on which a test file depends, found without running it."""

import re
import sys
from pathlib import Path

from grader.model.course import Course
from grader.util.files import read_text

SUITE_DIRECTORY_PREFIX = "suite-"  # Of a directory in checks/ with its own conftest and helpers.
_IMPORT = re.compile(r"^\s*(?:from\s+\.?(\w+)|import\s+([\w., ]+))", re.MULTILINE)


def read_with_imports(paths: list[Path], *directories: Path) -> dict[Path, str]:
    """Return the text of `paths`, then of the files in `directories` that they import."""
    paths, texts = list(paths), {}
    for path in paths:
        texts[path] = read_text(path)
        for name in list_imported_names(texts[path]):
            for module in (directory / name for directory in directories):
                if module.with_suffix(".py").exists() or module.is_dir():
                    files = sorted(module.rglob("*.py")) or [module.with_suffix(".py")]
                    paths += [file for file in files if file not in paths and file.exists()]
                    break
    return texts


def list_imported_names(source: str) -> list[str]:
    """Return the words in the import statements of `source` that may name a module."""
    return [*re.findall(r"\w+", match[1] or match[2]) for match in _IMPORT.finditer(source)]


def get_checks_root(course: Course, path: Path) -> Path:
    """Return the directory of `course` that stands for the project root of the test file `path`."""
    is_hidden = path.is_relative_to(course.hidden_checks_dir)
    root = course.hidden_checks_dir if is_hidden else course.checks_dir
    first = path.relative_to(root).parts[0]
    return root / first if first.startswith(SUITE_DIRECTORY_PREFIX) else root


def list_conftests(course: Course, path: Path) -> list[Path]:
    """Return the conftest files that apply to the test file `path`, outermost first."""
    root = get_checks_root(course, path)
    directories = (parent for parent in reversed(path.parents) if parent.is_relative_to(root))
    return [file for directory in directories if (file := directory / "conftest.py").exists()]


def read_check_sources(course: Course, path: Path) -> dict[Path, str]:
    """Return the text of the test file `path`, of its conftest files and of its helpers."""
    directories = dict.fromkeys([path.parent, get_checks_root(course, path), course.checks_dir])
    return read_with_imports([path, *list_conftests(course, path)], *directories)


def is_ordinary_file(course: Course, path: Path) -> bool:
    """Return whether the test file `path` imports the code under test, as tests usually do.

    In any other file, every test takes the `student` fixture and gets a freshly loaded module.
    """
    source = "\n".join(read_check_sources(course, path).values())
    imported = set(list_imported_names(source)) - sys.stdlib_module_names
    has_fixture = re.search(r"""def \w+\([^)]*\bstudent\b|fixturevalue\(.student""", source)
    is_importing = imported.intersection(course.exercises) or re.search(r"TestCase[,)]", source)
    return bool(is_importing or not has_fixture or path.parent.name != "checks")
