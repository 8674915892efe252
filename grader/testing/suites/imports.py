"""The import system while a test file runs.

Student modules become proxies. Test files and their helpers are executed again for every
submission, so that nothing which one run stores in them reaches the next.
"""

import contextlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.machinery import FileFinder, ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from grader.analysis.hidden_tests import remove_hidden_tests
from grader.model.course import Course
from grader.sandbox.module_proxy import ModuleProxy
from grader.sandbox.rpc_client import RpcClient
from grader.testing import pytest_adapter
from grader.testing.check_sources import get_checks_root
from grader.testing.recordings import TestFile
from grader.testing.shims import SHIMS
from grader.util.files import read_text


@dataclass
class SourceCache:
    """The compiled test code of `course`, without its hidden tests unless `has_hidden`."""

    course: Course
    has_hidden: bool
    texts: dict[str, str] = field(default_factory=dict)  # By path.
    _code: dict[str, CodeType] = field(default_factory=dict)

    def get_code(self, path: str) -> CodeType:
        """Return the code of the file `path`, with assertions that report their operands."""
        if path not in self._code:
            text = read_text(Path(path))
            if not self.has_hidden:
                text = remove_hidden_tests(text, self.course.settings.tests)
            self.texts[path], self._code[path] = text, pytest_adapter.compile_test(text, path)
        return self._code[path]


class TestImporter:
    """A meta path finder for the test file `path`, whose `exercise` is behind `client`.

    `translate_path` gives the `__file__` of a module of the tests.
    """

    __test__ = False

    def __init__(
        self,
        sources: SourceCache,
        test_file: TestFile,
        path: Path,
        exercise: str,
        client: RpcClient,
        translate_path: Callable[[str], str],
    ) -> None:
        self._sources, self._test_file, self._exercise = sources, test_file, exercise
        self._client, self._translate_path = client, translate_path
        course = sources.course
        self._root = get_checks_root(course, path)
        roots = (self._find_import_root(path), self._root, course.checks_dir)
        self._search_path = list(map(str, dict.fromkeys(roots)))
        self._support_path = str(course.exercises_dir)
        self._local_directories = (*self._search_path, self._support_path)
        self._names: set[str] = set()

    @contextlib.contextmanager
    def install(self, untrusted_directory: str) -> Iterator[None]:
        """Serve imports. No module is ever loaded from `untrusted_directory`."""

        def block_directory(entry: str) -> FileFinder:
            if not os.path.realpath(entry).startswith(untrusted_directory):
                raise ImportError
            return FileFinder(entry)  # It has no loaders.

        owned = {*self._test_file.remote_modules, *self._test_file.local_modules}
        shadowed = {
            name: sys.modules.pop(name)
            for name in (list(sys.modules) if owned & sys.modules.keys() else ())
            if name.partition(".")[0] in owned
        }
        search_path, sys.path = sys.path, sys.path.copy()
        sys.meta_path.insert(0, self)
        sys.path_hooks.insert(0, block_directory)
        try:
            yield
        finally:
            sys.path = search_path
            sys.meta_path.remove(self)
            sys.path_hooks.remove(block_directory)
            for name in self._names:
                sys.modules.pop(name, None)
            sys.modules.update(shadowed)

    def import_file(self, path: Path) -> ModuleType:
        """Import the test file or conftest file `path`, as part of its package if it has one."""
        parts = path.relative_to(self._find_import_root(path)).with_suffix("").parts
        name = ".".join(parts)
        if len(parts) > 1:
            return importlib.import_module(name)
        spec = ModuleSpec(name, self, origin=str(path))  # type: ignore[arg-type]
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        self.exec_module(module)
        return module

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        top_level = name.partition(".")[0]
        loader: Any = self
        if top_level in self._test_file.remote_modules:
            if name != top_level:
                self._client.request("import", None, "import", (name,))
            return ModuleSpec(name, loader, is_package=True)
        if top_level not in self._test_file.local_modules:
            return None
        spec = PathFinder.find_spec(name, path or self._local_directories)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = loader
        self._names.add(name)
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        if spec.origin:
            return None
        is_main = spec.name == self._exercise
        module = self._client.module if is_main else ModuleProxy(self._client, spec.name)
        local = object.__getattribute__(module, "__dict__")
        local |= {"__name__": spec.name, "__spec__": spec, "__package__": spec.name}
        local |= {"__loader__": self, "__path__": []}
        if spec.name in self._test_file.exports:
            local["__all__"] = self._test_file.exports[spec.name]
        libraries = self.import_libraries(spec.name)
        self._client.library_attributes["" if is_main else spec.name] = libraries
        return module

    def exec_module(self, module: ModuleType) -> None:
        spec = module.__spec__
        assert spec
        self._names.add(spec.name)
        if spec.origin:
            vars(module).update(SHIMS, __file__=self._translate_path(spec.origin))
            exec(self._sources.get_code(spec.origin), vars(module))

    def import_libraries(self, module_name: str) -> dict[str, Any]:
        """Return this process's own copy of what the reference's `module_name` imports.

        A test that got a library through the student's module would otherwise trust a patch.
        """
        namespace: dict[str, Any] = {}
        for statement in self._test_file.library_imports.get(module_name, ()):
            exec(statement, namespace)
        return namespace

    def _find_import_root(self, path: Path) -> Path:
        directory = path.parent
        while directory != self._root and (directory / "__init__.py").exists():
            directory = directory.parent
        return directory
