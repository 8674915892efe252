"""Telling the judge when a library is being imported, which does not count as student time."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from grader.rpc import protocol
from grader.worker.channel import Channel


class ImportTimer:
    """Creating an instance installs it. `on_import` receives each library that is imported."""

    def __init__(self, channel: Channel, on_import: Callable[[ModuleType], None]) -> None:
        self._channel, self._on_import = channel, on_import
        self._is_importing = False
        self.untimed_names: set[str] = set()  # Student modules, and those that failed before.
        self._thread_id = threading.get_ident()
        # Import statements, `import_module` and lazy imports all call this for a new module.
        bootstrap = vars(sys.modules["_frozen_importlib"])
        self._find_and_load = bootstrap["_find_and_load"]
        bootstrap["_find_and_load"] = self._import_module

    @contextlib.contextmanager
    def pause(self) -> Iterator[None]:
        """Count the time inside this context as student time, even during an import."""
        was_importing = self._is_importing
        self._set_importing(False)
        try:
            yield
        finally:
            self._set_importing(was_importing)

    def _import_module(self, name: str, *arguments: Any, **keywords: Any) -> Any:
        if self._is_importing or name in sys.modules or name in self.untimed_names:
            return self._find_and_load(name, *arguments, **keywords)
        self._set_importing(True)
        try:
            module = self._find_and_load(name, *arguments, **keywords)
        except ImportError:
            self.untimed_names.add(name)
            raise
        finally:
            self._set_importing(False)
        self._on_import(module)
        return module

    def _set_importing(self, is_importing: bool) -> None:
        if is_importing != self._is_importing and threading.get_ident() == self._thread_id:
            self._is_importing = is_importing
            kind = protocol.IMPORT_STARTED if is_importing else protocol.IMPORT_ENDED
            self._channel.send(None, kind)
