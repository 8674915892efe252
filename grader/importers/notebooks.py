"""Importing otter and nbgrader source notebooks. Each becomes the solution of one exercise."""

import contextlib
import importlib.metadata
import importlib.util
import keyword
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from grader.errors import GraderError
from grader.importers.course_update import ImportPlan
from grader.importers.source_tree import SourceTree
from grader.model.course import Course
from grader.model.result import sum_points
from grader.notebooks.model import SourceNotebook
from grader.notebooks.source import NoMarkupError, read_source_notebook
from grader.util.files import read_text
from grader.util.text import format_count, truncate

_GENERATED_DIRECTORIES = {"release", "submitted", "autograded", "feedback", "dist"}
_RESERVED_NAMES = {"checks", "cases", "lessons", "hints", "course.toml", "questions.toml"}
_DELIMITER = re.compile(r"""(?m)^\s*c\.\w+\.(begin|end)_(\w+)_delim[ei]ter\s*=\s*(['"])(.+)\3""")
_MARKUP = re.compile(rb'BEGIN QUESTION|"nbgrader"', re.IGNORECASE)
_MARKERS = {"solution": "SOLUTION", "test": "HIDDEN TESTS", "mark_scheme": "MARK SCHEME"}


def find_source_notebooks(source: Path) -> list[Path]:
    """Return `source` if it is a notebook, or else the notebooks with markup below it."""
    if not source.is_dir():
        return [source] if source.suffix.lower() == ".ipynb" else []
    root = source / "source" if any((source / "source").glob("*/*.ipynb")) else source
    found = []
    for path in SourceTree(root).files:
        is_generated = _GENERATED_DIRECTORIES.intersection(path.relative_to(root).parts)
        if path.suffix == ".ipynb" and not is_generated and _MARKUP.search(path.read_bytes()):
            with contextlib.suppress(NoMarkupError):
                read_source_notebook(path)
                found.append(path)
    return found


def plan_notebook_import(
    source: Path, paths: list[Path], names: Sequence[str], course: Course
) -> ImportPlan:
    """Return the plan for the notebooks `paths` in `source`, or for the exercises `names`."""
    stems = [_make_name(path.stem, path) for path in paths]
    by_name = {
        _make_name(f"{p.parent.name}_{p.stem}", p)
        if stems.count(s) > 1 or s in course.exercises
        else s: p
        for p, s in zip(paths, stems, strict=True)
    }
    if len(by_name) < len(paths):
        raise GraderError(f"Two notebooks in {source} have nearly the same name. Rename one.")
    if source.is_file():
        by_name = {names[0] if names else stems[0]: source}
    for name in names:
        if name not in by_name or name != _make_name(name, by_name[name]):
            raise GraderError(
                f"--exercise {name} is not valid here. For one notebook, pass one lower-case name "
                f"that no module has. For a directory, choose from: {', '.join(stems)}."
            )
    plan = ImportPlan([name for name in by_name if not names or name in names])
    plan.test_settings["notebooks"] = plan.exercises
    used = set(paths)
    for name in plan.exercises:
        used |= _add_notebook(plan, name, by_name[name], is_whole_directory=source.is_dir())
    _add_requirements(plan, [by_name[name] for name in plan.exercises], course)
    if source.is_dir():
        unused = [
            p.relative_to(source).as_posix() for p in SourceTree(source).files if p not in used
        ]
        plan.notes += [f"Not imported: {truncate(', '.join(unused), 2000)}"] * bool(unused)
    return plan


def _add_requirements(plan: ImportPlan, paths: list[Path], course: Course) -> None:
    """Add the installed libraries that the notebooks `paths` import to requirements.txt."""
    sources = []
    for notebook in map(read_source_notebook, paths):
        tests = (*question.public + question.hidden for question in notebook.questions)
        sources += [cell.solved for cell in notebook.cells if cell.cell_type == "code"]
        sources += [cell.source for test in tests for cell in test.cells]
    modules = set(re.findall(r"(?m)^\s*(?:from|import) +(\w+)", "\n".join(sources)))
    modules -= {*sys.stdlib_module_names, "grader", "otter"}
    installed = importlib.metadata.packages_distributions() if modules else {}
    path = course.root / "requirements.txt"
    lines = read_text(path).splitlines() if path.exists() else []
    listed = {re.split(r"[^\w.-]", line.strip().lower())[0] for line in lines}
    names = sorted({*installed.get(module, [])[:1] for module in modules})
    if names := [name for name in names if name.lower() not in listed]:
        plan.files[path.name] = "".join(f"{line}\n" for line in lines + names).encode()
        plan.notes.append(f"Added to requirements.txt: {', '.join(names)}")


def _make_name(stem: str, path: Path) -> str:
    name = re.sub(r"[\W_]+", "_", stem.lower()).strip("_")
    name = name if name.isidentifier() else f"notebook_{name}".rstrip("_")
    is_module = importlib.util.find_spec(name) or path.with_name(f"{name}.py").exists()
    is_taken = is_module or keyword.iskeyword(name) or name in {*_RESERVED_NAMES, "data", "otter"}
    return f"{name}_notebook" if is_taken else name


def _add_notebook(
    plan: ImportPlan, name: str, path: Path, *, is_whole_directory: bool
) -> set[Path]:
    """Add the notebook `path` as the exercise `name`, and return the files that it needs."""
    notebook = read_source_notebook(path)
    if not (notebook.questions or notebook.manual_questions):
        raise GraderError(f"{path} has no test and no manually graded question. Add one.")
    text = read_text(path)
    if notebook.tool == "nbgrader":
        text = _replace_custom_delimiters(text, path)
    plan.files[f"solutions/{name}.ipynb"] = text.encode()
    public, hidden = _select_files(notebook, path, is_whole_directory=is_whole_directory)
    used = set()
    for entry in dict.fromkeys([*public, *hidden]):
        relative = Path(os.path.relpath(path.parent / entry, path.parent))
        origin = path.parent / relative
        if (
            not origin.exists()
            or {"..", ".", *_RESERVED_NAMES} & {*relative.parts[:1]}
            or not relative.parts
        ):
            problem = (
                "has a reserved name or is outside its directory"
                if origin.exists()
                else "is missing"
            )
            plan.notes.append(f"{name}: {entry} {problem}, and is not imported.")
            continue
        directory = "exercises" if entry in public else f"solutions/checks/suite-{name}"
        files = SourceTree(path.parent).list_files(origin)
        files = [file for file in files if file.suffix != ".ipynb"]  # It may be a solution.
        for file in files:
            target = f"{directory}/{file.relative_to(path.parent).as_posix()}"
            if plan.files.setdefault(target, file.read_bytes()) != file.read_bytes():
                raise GraderError(f"Two notebooks have different files named {entry}. Rename one.")
        used.update(files)
        if files and entry in public and relative.as_posix() not in plan.support:
            plan.support.append(relative.as_posix())
    if tests := [*question.hidden for question in notebook.questions]:
        points = format_count(sum_points(test.points for test in tests), "point")
        plan.notes.append(f"{name}: {format_count(len(tests), 'hidden check')}, worth {points}.")
    if count := len(notebook.manual_questions):
        plan.notes.append(f"{name}: {format_count(count, 'question')} to mark by hand.")
    if "AUTOTEST" in text and any((up / "autotests.yml").exists() for up in path.parents[:3]):
        plan.notes.append(f"{name}: autotests.yml is not read. AUTOTEST compares type and value.")
    return used


def _select_files(
    notebook: SourceNotebook, path: Path, *, is_whole_directory: bool
) -> tuple[list[str], list[str]]:
    """Return the entries beside the notebook `path` that students get, and those they do not."""
    if notebook.tool == "otter":
        return notebook.files, notebook.hidden_files
    entries = sorted(
        entry.name
        for entry in path.parent.iterdir()
        if entry.suffix != ".ipynb" and not entry.name.startswith((".", "__pycache__"))
        if entry.name not in ("nbgrader_config.py", "autotests.yml", "gradebook.db")
        if not (entry.is_dir() and any(entry.rglob("*.ipynb")))
    )
    public_text = "\n".join(f"{cell.released}\n{cell.solved}" for cell in notebook.cells)
    tests = (*question.hidden for question in notebook.questions)
    hidden_text = "\n".join(cell.source for test in tests for cell in test.cells)
    public = _find_mentioned(entries, public_text, path.parent)
    hidden = [e for e in _find_mentioned(entries, hidden_text, path.parent) if e not in public]
    return [e for e in entries if e in public or (is_whole_directory and e not in hidden)], hidden


def _find_mentioned(entries: list[str], text: str, directory: Path) -> list[str]:
    """Return the `entries` of `directory` that `text`, or a module that it imports, names."""
    found: list[str] = []
    for source in (texts := [text]):
        imports = " ".join(re.findall(r"(?m)^\s*(?:from|import|%run) .*", source))
        for entry in entries:
            is_named = re.search(rf"""['"/(=]{re.escape(entry)}['"/) ]""", source)
            if entry not in found and (
                is_named or entry.removesuffix(".py") in re.findall(r"\w+", imports)
            ):
                found.append(entry)
                texts += [read_text(directory / entry)] if entry.endswith(".py") else []
    return found


def _replace_custom_delimiters(text: str, path: Path) -> str:
    """Return the notebook `text` with standard markers for those that nbgrader_config.py sets."""
    for config in (directory / "nbgrader_config.py" for directory in path.parents[:3]):
        for side, kind, _, marker in (
            _DELIMITER.findall(read_text(config)) if config.exists() else ()
        ):
            standard = f"{side.upper()} {_MARKERS.get(kind)}"
            if kind in _MARKERS and standard not in marker:
                comment = re.match(r"[#\s]*", marker)
                text = text.replace(marker, f"{comment[0] if comment else ''}{standard}")
    return text
