"""The files of a directory to import, and which modules they import."""

import ast
import functools
import re
from collections.abc import Iterable
from pathlib import Path

from grader.analysis.interface import parse_source
from grader.errors import GraderError
from grader.submission.files import is_ignored_name
from grader.util.files import read_text

_MAX_FILES = 5000
_EXAMPLE_IMPORT = re.compile(r">>> +((?:from [\w.]+ )?import [\w., ]+)")


class SourceTree:
    """The files below `root`, without hidden files, caches and virtual environments."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._trees: dict[Path, ast.Module] = {}

    @functools.cached_property
    def files(self) -> list[Path]:
        """All its files. Raises GraderError if there are too many."""
        files: list[Path] = []
        for directory, subdirectories, names in self.root.walk():
            subdirectories[:] = [
                name
                for name in subdirectories
                if not (
                    is_ignored_name(name)
                    or name.endswith(".egg-info")
                    or (directory / name / "pyvenv.cfg").exists()
                )
            ]
            files += [
                directory / name
                for name in names
                if not is_ignored_name(name) and (directory / name).is_file()
            ]
            if len(files) > _MAX_FILES:
                raise GraderError(
                    f"{self.root} has over {_MAX_FILES} files. Import one assignment at a time."
                )
        return sorted(files)

    def parse_file(self, path: Path) -> ast.Module:
        """Return the syntax tree of the Python file `path`."""
        if path not in self._trees:
            self._trees[path] = parse_source(read_text(path), path)
        return self._trees[path]

    def list_files(self, module: Path, pattern: str = "*") -> list[Path]:
        """Return the files of `module`, a file or a package, that match `pattern`."""
        paths = sorted(module.rglob(pattern)) if module.is_dir() else [module]
        visible = (p for p in paths if not any(map(is_ignored_name, p.relative_to(module).parts)))
        return [path for path in visible if path.is_file()]

    def find_module(self, name: str, *directories: Path) -> Path | None:
        """Return the file or package `name` in `directories`, the root or its src/ directory."""
        for directory in (*directories, self.root, self.root / "src"):
            if (path := directory / f"{name}.py").is_file():
                return path
            if (path := directory / name).is_dir() and any(path.rglob("*.py")):
                return path
        return None

    def find_imports(self, paths: Iterable[Path]) -> list[Path]:
        """Return the modules of this tree that the Python files `paths` import directly."""
        found = (
            self.find_module(
                name, *([] if (path.parent / "__init__.py").exists() else [path.parent])
            )
            for path in paths
            for name in self.list_imported_names(path)
        )
        return list(dict.fromkeys(filter(None, found)))

    def find_dependencies(self, modules: Iterable[Path]) -> list[Path]:
        """Return `modules` and all modules of this tree that they import."""
        found = list(modules)
        for module in found:
            found += [
                m for m in self.find_imports(self.list_files(module, "*.py")) if m not in found
            ]
        return found

    def list_imported_names(self, path: Path) -> list[str]:
        """Return the top-level names that `path` imports, also in its docstring examples."""
        names = []
        for node in ast.walk(self.parse_file(path)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.append(node.module or "")
            elif isinstance(node, ast.Call) and re.search(
                r"import_module|importorskip|__import__", ast.unparse(node.func)
            ):
                names += [str(a.value) for a in node.args[:1] if isinstance(a, ast.Constant)]
        for statement in _EXAMPLE_IMPORT.findall(read_text(path)):
            names.append(statement.split()[1].rstrip(","))
        return [name.partition(".")[0] for name in names if name]

    def is_mentioned(self, path: Path, sources: Iterable[Path]) -> bool:
        """Return whether a string in one of the Python files `sources` has the name of `path`."""
        pattern = re.compile(rf"""['"/]{re.escape(path.name)}['"/]""")
        return any(pattern.search(read_text(source)) for source in sources)
