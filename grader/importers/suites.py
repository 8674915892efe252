"""Importing solved modules with their pytest, unittest or doctest tests."""

import ast
import re
from collections.abc import Sequence
from pathlib import Path

from grader.analysis.interface import ReferenceSource, is_definition
from grader.errors import GraderError
from grader.importers.course_update import ImportPlan
from grader.importers.solution_markers import add_markers
from grader.importers.source_tree import SourceTree
from grader.model.course import Course
from grader.testing.check_sources import SUITE_DIRECTORY_PREFIX
from grader.testing.submissions import COURSE_PARTS
from grader.util.files import read_text

_TEST_FILE = re.compile(r"test_\w+\.py|\w+_tests?\.py|tests?\.py")
_TEST_DIRECTORIES = {"test", "tests"}
_TEST_LIBRARIES = {"pytest", "unittest", "hypothesis", "mock"}
_PROJECT_FILE = re.compile(
    r"(readme|license|help|hints|changelog)(\.\w+)?|pyproject\.toml|setup\.(py|cfg)|\w+\.ini"
    r"|requirements.*\.txt|makefile|\w+\.lock|.*(\.(ipynb|pyc|bak|orig|old|zip)|~)",
    re.IGNORECASE,
)
_PRIVATE_NAME = re.compile(
    r"(\b|_)(sol|soln|solutions?|answers?|grades|submissions?)(\b|_)", re.IGNORECASE
)


def plan_doctest_import(path: Path, names: Sequence[str]) -> ImportPlan:
    """Return the plan for the solved module `path` with doctests. `names` may repeat its name."""
    if set(names) - {path.stem}:
        raise GraderError(f"{path.name} is a single module, so --exercise can only be {path.stem}.")
    if ">>>" not in read_text(path):
        raise GraderError(
            f"{path} has no doctests. To import it with test files, pass its directory."
        )
    tree, plan = SourceTree(path.parent), ImportPlan([path.stem])
    _add_solution(plan, tree, path)
    plan.test_settings["doctests"] = [path.stem]
    modules = tree.find_dependencies([path])
    sources = [file for module in modules for file in tree.list_files(module, "*.py")]
    named = (
        entry
        for entry in sorted(path.parent.iterdir())
        if entry.suffix != ".py" and tree.is_mentioned(entry, sources)
    )
    for entry in dict.fromkeys([*modules[1:], *named]):
        _add_support(plan, entry.parent, tree.list_files(entry))
    return plan


def plan_directory_import(root: Path, names: Sequence[str], course: Course) -> ImportPlan:
    """Return the plan for adding the modules `names` in `root`, and their tests, to `course`.

    Without `names`, the exercises are the modules that the tests import.
    """
    return _DirectoryPlanner(SourceTree(root), names).make_plan(course)


class _DirectoryPlanner:
    def __init__(self, tree: SourceTree, names: Sequence[str]) -> None:
        self._tree = tree
        self._test_code = [p for p in tree.files if p.suffix == ".py" and self._is_test_side(p)]
        self._tests = [path for path in self._test_code if self._has_tests(path)]
        self._modules = [
            self._find_exercise(name) for name in names
        ] or self._find_default_exercises()

    def make_plan(self, course: Course) -> ImportPlan:
        tree, plan = self._tree, ImportPlan([module.stem for module in self._modules])
        tests = self._assign_tests(plan)
        for module in self._modules:
            _add_solution(plan, tree, module, tests[module.stem])
        needed = tree.find_dependencies(self._modules)
        kept = [
            *(*paths for paths in tests.values()),
            *(p for p in self._test_code if p not in self._tests),
        ]
        imported = [m for m in tree.find_dependencies(kept) if m not in needed]
        helpers = [
            f for m in imported for f in tree.list_files(m) if f not in self._tests or m == f
        ]
        data = [p for p in tree.files if p.suffix != ".py" and self._is_test_side(p)]
        test_files = [
            path for path in dict.fromkeys([*kept, *helpers, *data]) if path in tree.files
        ]
        self._add_tests(plan, course, test_files, tests)
        self._add_other_files(plan, needed, test_files)
        return plan

    def _is_test_side(self, path: Path) -> bool:
        is_named = _TEST_FILE.fullmatch(path.name) or path.name == "conftest.py"
        return bool(is_named or _TEST_DIRECTORIES & {*path.relative_to(self._tree.root).parts[:-1]})

    def _has_tests(self, path: Path) -> bool:
        if not _TEST_FILE.fullmatch(path.name):
            return False
        nodes = (node for node in ast.walk(self._tree.parse_file(path)) if is_definition(node))
        is_imported = any(
            path.stem in read_text(other) for other in self._test_code if other != path
        )
        return any(
            node.name.startswith("test") or (node.name.startswith("Test") and not is_imported)
            for node in nodes
        )

    def _find_exercise(self, name: str) -> Path:
        name = Path(name).name.removesuffix(".py")
        nested = [
            p
            for p in self._tree.files
            if p.name == f"{name}.py" and not (p.parent / "__init__.py").exists()
        ]
        if module := self._tree.find_module(name) or (nested[0] if len(nested) == 1 else None):
            return module
        raise GraderError(
            f"--exercise {name}: {self._tree.root} has no {name}.py and no package {name}. "
            "An exercise is a top-level module or a whole package."
        )

    def _find_default_exercises(self) -> list[Path]:
        tree, sources = self._tree, list(self._test_code)
        exercises = []
        for source in sources:
            for module in tree.find_imports([source]):
                files = tree.list_files(module, "*.py")
                if self._is_test_side(
                    files[-1] if module.is_file() else module / "_"
                ) or self._is_helper(files):
                    sources += [file for file in files if file not in sources]
                elif module not in exercises:
                    exercises.append(module)
        if not self._tests:
            exercises = [
                p for p in tree.root.glob("*.py") if p in tree.files and ">>>" in read_text(p)
            ]
            exercises = [p for p in exercises if p not in tree.find_imports(set(exercises) - {p})]
        # A module that only holds data is an exercise only if nothing else is.
        exercises = [m for m in exercises if self._has_code(m)] or exercises
        if not exercises:
            problem = (
                "tests import no module that is in it"
                if self._tests
                else "files include no tests (test_*.py, *_test.py or doctests)"
            )
            raise GraderError(
                f"{tree.root}: its {problem}. If it has the solved module, pass --exercise."
            )
        return sorted(exercises)

    def _is_helper(self, files: list[Path]) -> bool:
        if any(
            test.stem in (f"test_{files[0].stem}", f"{files[0].stem}_test") for test in self._tests
        ):
            return False
        libraries = {name for file in files for name in self._tree.list_imported_names(file)}
        is_named = re.search(
            r"(^|_)(test(s|ing|utils?|data)?|helpers?|fixtures?)(_|$)", files[0].stem
        )
        return bool(is_named or libraries & _TEST_LIBRARIES)

    def _has_code(self, module: Path) -> bool:
        files = self._tree.list_files(module, "*.py")
        return any(ReferenceSource(file).read_interface().graded for file in files)

    def _assign_tests(self, plan: ImportPlan) -> dict[str, list[Path]]:
        """Return the test files of each exercise. A file that tests none is noted in `plan`."""
        tree, tests = self._tree, {name: list[Path]() for name in plan.exercises}
        for path in self._tests:
            conftests = [
                p
                for p in self._test_code
                if p.name == "conftest.py" and path.is_relative_to(p.parent)
            ]
            direct = [m for m in self._modules if m.stem in tree.list_imported_names(path)]
            helpers = [
                m
                for m in tree.find_imports([path])
                if self._is_test_side(m / "_" if m.is_dir() else m)
                or self._is_helper(tree.list_files(m, "*.py"))
            ]
            sources = [
                *conftests,
                *(
                    f
                    for m in helpers
                    for f in tree.list_files(m, "*.py")
                    if f not in self._tests or f == m
                ),
            ]
            used = direct or [
                m
                for m in self._modules
                if any(m.stem in tree.list_imported_names(s) for s in sources)
            ]
            if not used:
                plan.notes.append(
                    f"{path.relative_to(tree.root)} is left out: it imports no exercise."
                )
                continue
            libraries = tree.find_imports(f for m in used for f in tree.list_files(m, "*.py"))
            module = min(
                used, key=lambda m: (m.stem not in path.stem, m in libraries, -len(m.stem))
            )
            tests[module.stem].append(path)
        for module in self._modules:
            if not tests[module.stem] and any(
                ">>>" in read_text(f) for f in tree.list_files(module, "*.py")
            ):
                plan.test_settings.setdefault("doctests", []).append(module.stem)
        if not any(tests.values()) and not plan.test_settings:
            raise GraderError(f"No test in {tree.root} imports {' or '.join(plan.exercises)}.")
        return tests

    def _add_tests(
        self, plan: ImportPlan, course: Course, files: list[Path], tests: dict[str, list[Path]]
    ) -> None:
        names = {path: path.relative_to(self._tree.root).as_posix() for path in files}
        # A conftest.py applies to every file beside it.
        has_conftest = (
            "conftest.py" in names.values() or (course.checks_dir / "conftest.py").exists()
        )
        is_taken = any((course.checks_dir / name).exists() for name in names.values())
        if is_taken or (has_conftest and course.exercises):
            names = {
                path: f"{SUITE_DIRECTORY_PREFIX}{plan.exercises[0]}/{n}"
                for path, n in names.items()
            }
        plan.files |= {
            f"exercises/checks/{name}": path.read_bytes() for path, name in names.items()
        }
        listed = {
            exercise: tuple(names[path] for path in paths) for exercise, paths in tests.items()
        }
        plan.test_settings["files"] = {
            exercise: files
            for exercise, files in listed.items()
            if files not in ((f"test_{exercise}.py",), (f"{exercise}_test.py",))
            if files or exercise not in plan.test_settings.get("doctests", ())
        }
        helpers = set(names.values()).difference(*listed.values())
        plan.test_settings["helpers"] = sorted(filter(_TEST_FILE.fullmatch, helpers))

    def _add_other_files(
        self, plan: ImportPlan, needed: list[Path], test_files: list[Path]
    ) -> None:
        tree, left_out = self._tree, []
        modules = {file: module for module in needed for file in tree.list_files(module)}
        sources = [path for path in [*modules, *test_files] if path.suffix == ".py"]
        solved = {
            name
            for m in self._modules
            for f in tree.list_files(m, "*.py")
            for name in _list_definitions(tree, f)
        }
        for path in tree.files:
            module = modules.get(path)
            if (
                path in test_files
                or path in self._tests
                or (module in self._modules and path.suffix == ".py")
            ):
                continue
            relative = path.relative_to(tree.root)
            is_used = module or tree.is_mentioned(path, sources)
            if not is_used and (
                _PROJECT_FILE.fullmatch(path.name)
                or _PRIVATE_NAME.search(str(relative))
                or self._is_solution(path, solved)
            ):
                left_out.append(relative.as_posix())
            else:
                _add_support(plan, module.parent if module else tree.root, [path])
        if left_out:
            plan.notes.append(
                f"Left out, as unused project files or possible solutions: {', '.join(left_out)}."
            )

    def _is_solution(self, path: Path, solved: set[str]) -> bool:
        """Return whether `path` has tests of its own, or defines a function of an exercise."""
        if path.suffix != ".py":
            return False
        defined = re.findall(r"(?m)^(?:def|class) (\w+)", path.read_text(errors="replace"))
        return bool(solved.intersection(defined)) or any(
            path.stem in self._tree.list_imported_names(test) for test in self._tests
        )


def _list_definitions(tree: SourceTree, path: Path) -> list[str]:
    return [
        node.name
        for node in tree.parse_file(path).body
        if is_definition(node) and node.name != "main"
    ]


def _add_solution(
    plan: ImportPlan, tree: SourceTree, module: Path, tests: Sequence[Path] = ()
) -> None:
    if (
        not module.stem.isidentifier()
        or f"{module.stem}/" in COURSE_PARTS[:2]
        or module.stem == "private"
    ):
        raise GraderError(
            f"{module.name} cannot be an exercise. Give it a module name such as homework."
        )
    if module.is_dir():
        plan.files[f"solutions/{module.name}/__init__.py"] = b""
    for path in tree.list_files(module, "*.py"):
        relative = path.relative_to(module.parent)
        if not (
            module.is_dir()
            and (_TEST_FILE.fullmatch(path.name) or _TEST_DIRECTORIES & {*relative.parts})
        ):
            source = read_text(path)
            marked = add_markers(source, tree.parse_file(path), [*map(tree.parse_file, tests)])
            content = path.read_bytes() if marked == source else marked.encode()
            plan.files[f"solutions/{relative.as_posix()}"] = content


def _add_support(plan: ImportPlan, root: Path, files: list[Path]) -> None:
    for path in files:
        relative = path.relative_to(root)
        top_level = relative.parts[0]
        if top_level != "data" and top_level in (part.rstrip("/") for part in COURSE_PARTS):
            raise GraderError(f"{root / top_level} has a name that a course reserves. Rename it.")
        plan.files[f"exercises/{relative.as_posix()}"] = path.read_bytes()
        name = relative.as_posix() if top_level in plan.exercises else top_level
        plan.support += [] if name in plan.support else [name]
