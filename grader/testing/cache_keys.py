"""Cache keys for recorded cases and grades, equal on every platform and Python version.

The keys are stored. A change to how one is computed makes users' recorded cases stale.
"""

import ast
import functools
import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from grader.analysis.hidden_tests import remove_hidden_tests
from grader.analysis.interface import parse_source
from grader.analysis.statements import get_first_line
from grader.model.course import Course
from grader.model.suite_settings import SuiteSettings
from grader.testing.check_sources import read_check_sources, read_with_imports
from grader.util.files import compute_digest, read_text


class CacheKeys:
    """The digests of the inputs of `course`. Each file is read once, so do not keep an instance."""

    def __init__(self, course: Course) -> None:
        self._course = course
        self._check_files: dict[Path, tuple[str, dict[str, str]]] = {}
        self._data_key = _hash_data_directory(course.data_dir)
        if others := [path for path in course.support_paths if path != course.data_dir]:
            hashes = (_hash_data_directory(p) if p.is_dir() else _read_bytes(p) for p in others)
            self._data_key = compute_digest(self._data_key, *hashes)

    def hash_check(self, path: Path, function: str) -> str:
        """Hash the check `function` in `path`, the file's other code, its helpers and the data."""
        if path not in self._check_files:
            self._check_files[path] = self._read_check_file(path)
        shared_key, sources = self._check_files[path]
        is_hidden = self._course.settings.tests.is_hidden(function)
        return compute_digest(
            shared_key, read_text(path) if is_hidden else sources.get(function, "")
        )

    def hash_test_file(self, path: Path | None, *, private: bool) -> str:
        """Hash the ordinary test file `path` and its helpers. None stands for the doctests."""
        course, settings = self._course, self._course.settings.tests
        texts = list(read_check_sources(course, path).values()) if path else []
        texts = texts if private else [remove_hidden_tests(text, settings) for text in texts]
        options = msgspec.json.encode([settings.hidden, list(settings.points.items())])
        return compute_digest(*texts, options, self._data_key)

    def hash_support_files(self) -> str:
        """Hash the data and the other support files."""
        return self._data_key

    def hash_reference(self, exercise: str) -> str:
        """Hash the solution of `exercise`, the solutions that it imports and the data."""
        course = self._course
        if course.is_notebook(exercise):
            files_key = _hash_data_directory(course.get_notebook_tests_dir(exercise, hidden=True))
            text, skipped = (
                read_text(course.get_solution_path(exercise)),
                course.settings.tests.skipped,
            )
            skipped = tuple(name for name in skipped if name.startswith(f"{exercise}::"))
            return compute_digest(text, files_key, self._data_key, *skipped)
        sources = read_with_imports(course.list_solution_files(exercise), course.solutions_dir)
        return compute_digest(*sources.values(), self._data_key)

    def hash_mistakes(self, exercise: str) -> str:
        """Hash the known mistakes of `exercise`."""
        return _hash_files(sorted(self._course.solutions_dir.glob(f"mistakes/{exercise}/*.py")))

    def hash_private_inputs(self, exercise: str, seed: str) -> str:
        """Hash all that the private cases of `exercise` are recorded from, with `seed`."""
        parts = (self.hash_reference, self._hash_checks, self.hash_mistakes)
        return compute_digest(seed, *(hash_part(exercise) for hash_part in parts))

    def hash_grading_inputs(self, exercise: str) -> str:
        """Hash all that a score on `exercise` depends on, apart from the submission."""
        course = self._course
        suites = (
            course.get_cases_path(exercise, private=private).read_bytes()
            for private in (False, True)
        )
        settings = msgspec.json.encode([course.settings.limits, course.settings.preload])
        settings += b"follow_through" * course.settings.follow_through
        checks_key = compute_digest(self._hash_checks(exercise), *suites)
        if any("assert_tests_" in read_text(path) for path in course.list_hidden_files(exercise)):
            paths = [
                *course.solutions_dir.glob("*.py"),
                *course.solutions_dir.glob("mistakes/*/*.py"),
            ]
            checks_key = compute_digest(checks_key, _hash_files(sorted(paths)))
        return compute_digest(checks_key, settings, hash_package())

    def _hash_checks(self, exercise: str) -> str:
        paths = self._course.list_check_files(exercise, hidden=True)
        keys = [self.hash_check(path, "") for path in paths]
        if self._course.settings.tests != SuiteSettings():
            keys += [self.hash_test_file(path, private=True) for path in [None, *paths]]
        return compute_digest(_hash_files(paths), *keys)

    def _read_check_file(self, path: Path) -> tuple[str, dict[str, str]]:
        settings = self._course.settings.tests
        text, *helpers = (
            remove_hidden_tests(text, settings)
            for text in read_check_sources(self._course, path).values()
        )
        lines, shared, sources = text.split("\n"), [], {}
        for node in parse_source(text, path).body:
            source = "\n".join(lines[get_first_line(node) - 1 : node.end_lineno])
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
                sources[node.name] = source
            else:
                shared.append(source)
        return compute_digest(*shared, *helpers, self._data_key), sources


@functools.cache
def hash_package() -> str:
    """Hash the source of `grader`, because installations from git share a version number."""
    paths = sorted(Path(__file__).parents[1].rglob("*.py"))
    return compute_digest(*(_read_bytes(p) for p in paths if "builtin" not in p.parts[-4:-1]))


def _hash_files(paths: Iterable[Path]) -> str:
    return compute_digest(*(part for path in paths for part in (path.name, read_text(path))))


def _hash_data_directory(directory: Path) -> str:
    parts: list[str | bytes] = []
    for name, path in sorted(
        (p.relative_to(directory).as_posix(), p) for p in directory.rglob("*")
    ):
        if path.is_file() and not re.search(
            r"(^|/)(\.|__pycache__|thumbs\.db|desktop\.ini)", name.lower()
        ):
            parts += [name, _read_bytes(path)]
    return compute_digest(*parts)


def _read_bytes(path: Path) -> bytes:
    return path.read_bytes().replace(b"\r\n", b"\n")  # Git may check out either line ending.
