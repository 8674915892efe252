"""Deciding which of a student's files holds the work on each exercise."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from grader.analysis.drafts import Draft
from grader.model.submission import Program


class FileSelector:
    """Selects among `programs` by file name, and otherwise by which graded names they define."""

    def __init__(self, programs: dict[str, Program], graded_names: dict[str, list[str]]) -> None:
        self._programs = programs
        self._graded_names = graded_names
        self._drafts: dict[tuple[str, bool], Draft] = {}

    def find_named_files(self, exercise: str, files: Iterable[str]) -> list[str]:
        """Return those of `files` that are named for `exercise`.

        For gates: `gates.py`, `Gates-2.py`, `gates (1).py`, `Copy of gates.ipynb`, or the package
        `gates/__init__.py`, whose other modules then do not count.
        """
        key = _normalize_name(exercise)
        pattern = re.compile(rf"(copyof)?{re.escape(key)}(copy|\d|\(\d+\)|[0-9a-f]{{32}})*")
        other_keys = set(map(_normalize_name, self._graded_names)) - {key}
        named = []
        for file in files:
            stem = _normalize_name(get_module_name(file))
            is_named = key in stem and stem not in other_keys and pattern.fullmatch(stem[:200])
            if is_named or (stem not in other_keys and _is_original_notebook(file, exercise)):
                named.append(file)
        packages = tuple(f.removesuffix("__init__.py") for f in named if f.endswith("/__init__.py"))
        return [f for f in named if f.endswith("/__init__.py") or not f.startswith(packages)]

    def find_candidates(self, exercise: str, named_files: list[str]) -> list[str]:
        """Return the files that hold work on `exercise`. More than one means a conflict."""
        names = self._graded_names[exercise]
        named = [file for file in named_files if file in self._programs]
        others = [file for file in self._programs if file not in named]
        if any(self._programs[file].notebook for file in named):  # Assignments reuse names.
            others = [
                f
                for f in others
                if not any(_is_original_notebook(f, e) for e in self._graded_names)
            ]
        # Beside a correctly named file, a notebook competes with it but a script does not.
        preferred = named + [file for file in others if self._programs[file].notebook]
        others = [f for f in others if not (named and get_module_name(f) in self._graded_names)]
        if len(named) == 1 and (not others or named[0].endswith("/__init__.py")):
            return named
        for group in (preferred, others):
            versions: dict[tuple[str, ...], str] = {}  # Exact copies count once.
            for file in sorted(group, key=len):
                if self._get_draft(file, include_imports=file in named).find_finished(names):
                    versions.setdefault(tuple(c.text for c in self._programs[file].cells), file)
            if versions:
                return list(versions.values())
        group = preferred if named else others
        if started := [file for file in group if self._get_draft(file).find_defined(names)]:
            return [max(started, key=lambda file: self._get_draft(file).measure_progress(names))]
        return (named or self._find_only_file(names))[:1]

    def is_stub(self, file: str) -> bool:
        """Return whether `file` defines graded names, and none of them is finished."""
        if file not in self._programs:
            return False
        names = [name for own_names in self._graded_names.values() for name in own_names]
        draft = self._get_draft(file)
        return bool(draft.find_defined(names)) and not draft.find_finished(names)

    def find_markdown_answers(self) -> Iterator[str]:
        """Yield a note for each function that is in a Markdown cell while its code is a stub."""
        graded = {name for names in self._graded_names.values() for name in names}
        for file, program in self._programs.items():
            for cell in program.prose:
                for name in sorted(graded.intersection(re.findall(r"def (\w+)\(", cell.text))):
                    draft = self._get_draft(file)
                    if draft.find_defined([name]) and not draft.find_finished([name]):
                        graded.remove(name)
                        position = f"a Markdown cell ({cell.location})"
                        yield f"{name} is also in {position}, which never runs."

    def _find_only_file(self, names: list[str]) -> list[str]:
        """Return a sole file that mentions one of `names`, so that the report can explain it."""
        if len(self._programs) != 1:
            return []
        ((file, program),) = self._programs.items()
        pattern = re.compile(rf"\b(def|class) ({'|'.join(map(re.escape, names))})\b")
        is_mentioned = any(pattern.search(cell.text) for cell in program.cells + program.prose)
        return [file] if is_mentioned or len(self._graded_names) == 1 else []

    def _get_draft(self, file: str, *, include_imports: bool = False) -> Draft:
        key = file, include_imports
        if key not in self._drafts:
            self._drafts[key] = Draft(self._programs[file], include_imports=include_imports)
        return self._drafts[key]


def get_module_name(file: str) -> str:
    """Return the name by which the path `file` is imported from its own directory or package."""
    path = PurePosixPath(file)
    return path.parent.name if path.name == "__init__.py" else path.name.partition(".")[0]


def _is_original_notebook(file: str, exercise: str) -> bool:
    """Return whether importing a notebook at the path `file` could give the name `exercise`."""
    path = PurePosixPath(file)
    stems = (path.stem, path.parent.name + path.stem) if path.suffix == ".ipynb" else ()
    key = re.sub(r"\Anotebook_|_notebook\Z|_", "", exercise.casefold())
    return any(re.sub(r"[\W_]", "", stem.casefold()) == key for stem in stems)


def _normalize_name(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.casefold())
