"""The list of files that belong in a release, a bundle, a wheel or a Dask course snapshot.

A file is distributed because the course uses it, never because it is under `exercises/`.
The build hook imports this module, so it may depend on no library except msgspec.
"""

import ast
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from grader.analysis.hidden_tests import remove_hidden_tests
from grader.analysis.interface import parse_source
from grader.authoring.private_data import PrivateDataDetector
from grader.errors import GraderError
from grader.model.course import Course, get_builtin_course
from grader.model.questions import build_answer_files
from grader.model.suite_settings import SuiteSettings
from grader.submission.files import is_ignored_name
from grader.testing.check_sources import read_check_sources
from grader.testing.recordings import load_suite
from grader.util.files import read_text
from grader.util.text import escape_control_characters

PACKAGE_DIRECTORY = Path(__file__).parent.parent

_COURSE_FILES = ("course.toml", "questions.toml", "pictures.py")
_PYTEST_FILES = ("conftest.py", "__init__.py")


def collect_student_files(course: Course, exercises: Sequence[str] = ()) -> dict[str, bytes]:
    """Return the files that students get from `course`, by path relative to its root.

    If `exercises` is not empty, the files of the other exercises are omitted.
    Raises GraderError if a support directory contains grades, a submission or a backup.
    """
    detector = PrivateDataDetector(course)
    paths = []
    for support_path in course.support_paths:
        for path in _list_files(support_path):
            if path not in course.support_paths and (kind := detector.classify(path)):
                raise GraderError(
                    f"{path} appears to be {kind}, and students get {support_path}. Move it out "
                    "of exercises/. If students need it, list it under `support` in course.toml."
                )
            paths.append(path)
    return _read_files(course, paths) | _collect_exercise_files(course, detector, exercises)


def collect_grading_files(course: Course, exercises: Sequence[str]) -> dict[str, bytes]:
    """Return the student files plus the hidden checks and private cases of `exercises`.

    References are included only if a hidden check or follow-through credit could call them.
    The seed never is.
    """
    detector = PrivateDataDetector(course)
    paths = [course.get_cases_path(name, private=True) for name in exercises]
    if checks := [path for name in exercises for path in course.list_hidden_files(name)]:
        checks = [*_add_test_sources(course, checks), course.hidden_checks_dir / "__init__.py"]
        paths += _find_dependencies(checks, [course.hidden_checks_dir, course.checks_dir], detector)
    for name in filter(course.is_notebook, exercises):
        paths += _list_files(course.get_notebook_tests_dir(name, hidden=True))
    if checks or course.settings.follow_through:
        references = [*course.list_solution_files(name) for name in course.exercises]
        paths += _find_dependencies(references, [course.solutions_dir], detector)
    public = [*course.list_check_files(name, hidden=False) for name in exercises]
    paths += _find_dependencies(_add_test_sources(course, public), [course.checks_dir], detector)
    return collect_student_files(course) | _read_files(course, paths)


def collect_builtin_files() -> dict[str, bytes]:
    """Return the built-in course's student files, for a wheel or an sdist.

    Nobody reviews these before they are distributed, so a data file is included only if the
    course names it.
    """
    course = get_builtin_course()
    detector = PrivateDataDetector(course)
    files = _collect_exercise_files(course, detector)
    text = b"\n".join(data for name, data in files.items() if name.endswith(".py"))
    names = {name.decode() for name in re.findall(rb"[\w.-]+\w", text)} | {"README.md"}
    paths = [path for path in course.data_dir.glob("*") if path.name in names and path.is_file()]
    paths += [*_list_files(path) for path in course.support_paths if path != course.data_dir]
    return _read_files(course, (path for path in paths if not detector.classify(path))) | files


def list_package_files(directory: Path = PACKAGE_DIRECTORY) -> Iterator[Path]:
    """Yield the modules and templates of the package in `directory` and of its subpackages."""
    for path in sorted(directory.iterdir()):
        if is_ignored_name(path.name):
            continue
        if path.name == "templates":
            yield from sorted(path.glob("*.jinja"))
            yield from sorted(
                file for suffix in ("html", "css") for file in path.glob(f"*.{suffix}")
            )
        elif (path / "__init__.py").is_file():
            yield from list_package_files(path)
        elif path.name == "py.typed" or (path.suffix == ".py" and path.stem.isidentifier()):
            yield path


def describe_excluded_files(course: Course, included: Collection[str]) -> str:
    """Return a message that lists what is under `exercises/` but not in `included`, or ""."""
    directories = {parent for name in included for parent in Path(name).parents}
    excluded = set()
    for path in _list_files(course.exercises_dir):
        if (name := path.relative_to(course.root)).as_posix() not in included:
            unused = [f"{up.as_posix()}/" for up in name.parents if up not in directories]
            excluded.add(unused[-1] if unused else name.as_posix())
    if not excluded:
        return ""
    lines = [
        "Not included, because the course does not use them:",
        *(f"  {name}" for name in sorted(excluded)),
        "If students need one of these, list it under `support` in course.toml.",
        "A file in checks/ is included once a check imports it or names it in a string.",
    ]
    return escape_control_characters("\n".join(lines))


def validate_output(course: Course, output: Path, *, replace_file: bool = False) -> None:
    """Raise GraderError if `output` is under the exercises of `course`, or already has content.

    Existing content could be private or someone's work. `replace_file` allows an existing file.
    """
    if output.resolve().is_relative_to(course.exercises_dir):
        raise GraderError(f"{output} is in exercises/, which students get. Choose another path.")
    if (output.is_file() and not replace_file) or (output.is_dir() and any(output.iterdir())):
        raise GraderError(f"{output} already exists. Remove it, or choose another path.")


def _collect_exercise_files(
    course: Course, detector: PrivateDataDetector, exercises: Sequence[str] = ()
) -> dict[str, bytes]:
    """Return everything but the support files. Stubs and the answer form are the blank ones."""
    stubs = {
        name: load_suite(course.get_cases_path(name)).get_stubs(name)
        for name in course.select_exercises(exercises)
    }
    paths = [course.exercises_dir / name for name in _COURSE_FILES]
    checks = [course.checks_dir / name for name in _PYTEST_FILES]
    helpers: list[Path] = []
    for name, own_stubs in stubs.items():
        paths += [course.get_cases_path(name), course.exercises_dir / "hints" / f"{name}.toml"]
        paths += _find_lesson_files(course.get_lesson_path(name), detector)
        checks += _add_test_sources(course, course.list_check_files(name, hidden=False))
        for stub in () if course.is_notebook(name) else own_stubs.values():
            helpers += _find_imports(
                parse_source(stub, course.get_stub_path(name)), [course.exercises_dir]
            )
    checks.append(course.exercises_dir / "pictures.py")
    paths += _find_dependencies(
        checks, [course.checks_dir], detector, settings=course.settings.tests
    )
    stub_paths = [course.get_stub_path(name) for name in course.exercises]
    stub_paths += [*(course.exercises_dir / name).rglob("*.py") for name in course.exercises]
    paths += _find_dependencies(helpers, [course.exercises_dir], detector, skip=stub_paths)
    files = _read_files(course, paths)
    for name in [name for name in files if re.fullmatch(r"exercises/checks/.*\.py", name)]:
        source = read_text(course.root / name)
        if (public := remove_hidden_tests(source, course.settings.tests)) != source:
            files[name] = public.encode()
    for own_stubs in stubs.values():
        files |= {f"exercises/{file}": stub.encode() for file, stub in own_stubs.items()}
    return files | build_answer_files(course)


def _add_test_sources(course: Course, test_files: list[Path]) -> list[Path]:
    """Return `test_files` with their conftest files, helpers and packages."""
    paths = [*read_check_sources(course, path) for path in test_files]
    return paths + [path.with_name("__init__.py") for path in paths]


def _find_lesson_files(lesson: Path, detector: PrivateDataDetector) -> list[Path]:
    """Return `lesson` and the files in its directory that it links to."""
    if not lesson.exists():
        return []
    links = re.findall(r"""(?:\]\(<?|src=["']|(?m:^)\[.*\]: *)([^)>"'#\s]+)""", read_text(lesson))
    targets = {os.path.normpath(lesson.parent / link) for link in links}
    linked = (path for path in _list_files(lesson.parent) if str(path) in targets)
    return [lesson, *(path for path in linked if not detector.classify(path))]


def _find_dependencies(
    modules: Iterable[Path],
    search_path: Sequence[Path],
    detector: PrivateDataDetector,
    skip: Collection[Path] = (),
    settings: SuiteSettings | None = None,
) -> set[Path]:
    """Return `modules`, what they import from `search_path`, and the data files they name there.

    The tests that `settings` hides do not count.
    """
    found: set[Path] = set()
    pending = list(modules)
    while pending:
        if (module := pending.pop()) in found or module in skip or not module.is_file():
            continue
        found.add(module)
        if module.suffix == ".ipynb":
            continue
        tree = parse_source(
            remove_hidden_tests(read_text(module), settings or SuiteSettings()), module
        )
        is_nested = any(directory in module.parent.parents for directory in search_path)
        directories = [module.parent, *search_path] if is_nested else search_path
        pending += _find_imports(tree, directories)
        for directory in directories:
            if directory.name not in ("exercises", "solutions"):
                found.update(
                    p for p in _find_named_files(tree, directory) if not detector.classify(p)
                )
    return found


def _find_imports(tree: ast.Module, search_path: Sequence[Path]) -> Iterator[Path]:
    """Yield every file in `search_path` that an import in `tree` could load."""
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = getattr(node, "module", None) or ""
            names += [f"{package}.{alias.name}".lstrip(".") for alias in node.names]
        elif (
            isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "pytest_plugins"
        ) or (isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module")):
            names += _find_strings(node)
    for name in names:
        for path in search_path:
            for part in filter(str.isidentifier, name.split(".")):
                path /= part
                yield from (path.with_suffix(".py"), path / "__init__.py")


def _find_named_files(tree: ast.Module, directory: Path) -> Iterator[Path]:
    """Yield the data files in `directory` that a string in `tree` names, or names the suffix of."""
    parts = {part.lstrip("*") for text in _find_strings(tree) for part in text.split("/")} - {""}
    for entry in directory.glob("*"):
        if not is_ignored_name(entry.name) and parts & {entry.name, entry.suffix}:
            yield from (path for path in _list_files(entry) if path.suffix != ".py")


def _find_strings(tree: ast.AST) -> list[str]:
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return [value for value in constants if isinstance(value, str)]


def _list_files(path: Path) -> list[Path]:
    """Return the file `path`, or the files under it except hidden files and caches."""
    if path.is_file():
        return [path]
    files = (file for file in sorted(path.rglob("*")) if file.is_file())
    return [file for file in files if not any(map(is_ignored_name, file.relative_to(path).parts))]


def _read_files(course: Course, paths: Iterable[Path]) -> dict[str, bytes]:
    existing = sorted(path for path in paths if path.is_file())
    return {path.relative_to(course.root).as_posix(): path.read_bytes() for path in existing}
