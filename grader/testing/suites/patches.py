"""Sending the patches that a test makes to libraries, such as `builtins.input`, to the worker."""

import builtins
import contextlib
import os
import pkgutil
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any
from unittest import mock

import pytest

from grader.sandbox.module_proxy import get_owner

_ABSENT: Any = object()
# Tests also assign these directly.
_DEFAULT_TARGETS = (
    (builtins, "input"),
    (builtins, "print"),
    (builtins, "open"),
    (sys, "stdin"),
    (sys, "argv"),
)


class PatchSender:
    """A synchronizer for the attributes that are patched while `watch_patches` is active."""

    def __init__(self) -> None:
        self._originals: dict[tuple[Any, str], Any] = {}
        self._sent: dict[tuple[Any, str], Any] = {}
        self._environment = self._original_environment = os.environ.copy()

    @contextlib.contextmanager
    def watch_patches(self) -> Iterator[None]:
        """Learn the targets of `mock.patch` and `monkeypatch`. Undo all patches at the end."""
        patcher_class: Any = type(mock.patch.object(self, ""))
        get_original, set_attribute = patcher_class.get_original, pytest.MonkeyPatch.setattr

        def get_and_watch(patcher: Any) -> Any:
            self._watch_attribute(patcher.target, patcher.attribute)
            return get_original(patcher)

        def watch_and_set(patch: Any, target: Any, name: Any, *value: Any, **keywords: Any) -> None:
            if isinstance(target, str):
                path, _, attribute = target.rpartition(".")
                self._watch_attribute(pkgutil.resolve_name(path), attribute)
            else:
                self._watch_attribute(target, name)
            set_attribute(patch, target, name, *value, **keywords)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "argv", sys.argv.copy())
            patch.setattr(patcher_class, "get_original", get_and_watch)
            patch.setattr(pytest.MonkeyPatch, "setattr", watch_and_set)
            for target, name in _DEFAULT_TARGETS:
                self._watch_attribute(target, name)
            try:
                yield
            finally:
                with contextlib.suppress(BaseException):  # A patched proxy may be unusable by now.
                    mock.patch.stopall()
                _assign_attributes(self._originals)
                if os.environ != self._original_environment:
                    os.environ.clear()
                    os.environ.update(self._original_environment)

    @contextlib.contextmanager
    def suspend_patches(self) -> Iterator[None]:
        """Give the judge's own code the original libraries."""
        patched = {key: new for key, new in self._sent.items() if new is not self._originals[key]}
        _assign_attributes({key: self._originals[key] for key in patched})
        try:
            yield
        finally:
            _assign_attributes(patched)

    def collect_changes(self) -> Any:
        changes = []
        for (target, name), sent in self._sent.items():
            if (value := vars(target).get(name, _ABSENT)) is not sent:
                self._sent[target, name] = value
                is_original = value is self._originals[target, name] or value is _ABSENT
                changes.append((_get_path(target), name, *([] if is_original else [value])))
        previous, self._environment = self._environment, os.environ.copy()
        for name in {name for name, _ in previous.items() ^ self._environment.items()}:
            value = self._environment.get(name)
            # The judge's own variables may be secrets, so only those of the test are sent.
            is_own = value in (None, self._original_environment.get(name))
            if name != "PYTEST_CURRENT_TEST":
                changes.append(("environ", name, *([] if is_own else [value])))
        return changes or None

    def apply_changes(self, changes: Any) -> None:
        """A worker cannot patch the judge."""

    def _watch_attribute(self, target: Any, name: str) -> None:
        is_stream = target is sys and name in ("stdout", "stderr")  # Output is copied to these.
        if not get_owner(target) and isinstance(target, ModuleType | type) and not is_stream:
            original = vars(target).get(name, _ABSENT)
            self._sent.setdefault(
                (target, name), self._originals.setdefault((target, name), original)
            )


def _get_path(target: Any) -> str:
    if isinstance(target, ModuleType):
        return target.__name__
    return f"{target.__module__}:{target.__qualname__}"


def _assign_attributes(values: dict[tuple[Any, str], Any]) -> None:
    for (target, name), value in values.items():
        if value is not _ABSENT:
            setattr(target, name, value)
        elif name in vars(target):
            delattr(target, name)
