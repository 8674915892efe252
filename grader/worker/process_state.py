"""Process-wide state: random seeds, and detecting what a check or a load has changed."""

import builtins
import contextlib
import decimal
import multiprocessing
import operator
import os
import random
import stat
import sys
import threading
import warnings
from collections.abc import Iterable
from types import BuiltinFunctionType, FunctionType, ModuleType, NoneType
from typing import Any

import numpy as np

MAX_OPEN_FILES = 256
_THREAD_EXIT_SECONDS = 0.1
_IMPORT_ATTRIBUTES = {"__builtins__", "__spec__", "__loader__"}
_STATELESS_TYPES = {
    *(NoneType, bool, int, float, complex, str, bytes),
    *(ModuleType, FunctionType, BuiltinFunctionType, np.ufunc),
}

_entropy = random.Random()


def prepare_process() -> None:
    """Configure the fork server, from which every worker inherits."""
    # The source of the seed for `default_rng()` without an argument.
    vars(np.random.bit_generator)["randbits"] = _entropy.getrandbits
    vars(builtins)["display"] = lambda *values, **_: print(*values)  # Built into notebooks.
    for name in ("check", "debug"):  # For a notebook's own calls.
        vars(sys.modules["grader"])[name] = lambda *_, **__: None
    if sys.platform == "linux":
        # Other start methods import the module again in a new interpreter, without error recovery.
        default_context = vars(multiprocessing.context)["_default_context"]
        default_context._default_context = multiprocessing.get_context("fork")


def seed_generators() -> None:
    """Seed the random generators of Python and numpy with 0."""
    random.seed(0)
    np.random.seed(0)
    _entropy.seed(0)


class ProcessSnapshot:
    """The settings and library attributes of this process, to detect changes to them."""

    def __init__(self) -> None:
        self._modules: dict[ModuleType, dict[str, Any]] = {}
        self._settings = _get_settings()
        for module in (builtins, np, np.random, np.linalg):
            self.add_module(module)

    def add_module(self, module: object) -> None:
        """Include the current attributes of `module`, unless it belongs to the submission."""
        if isinstance(module, ModuleType) and module not in self._modules:
            loader = getattr(vars(module).get("__loader__"), "__module__", "")
            if not loader.startswith("grader."):
                self._modules[module] = dict(vars(module))

    def is_unchanged(self) -> bool:
        """Return whether the process still matches the snapshot."""
        try:
            return _get_settings() == self._settings and all(
                vars(module) == before or _has_only_new_submodules(module, before)
                for module, before in self._modules.items()
            )
        except Exception:
            return False


class ModuleSnapshot:
    """The globals of `modules`, which only declare names, to tell if importing can be skipped."""

    def __init__(self, modules: Iterable[ModuleType]) -> None:
        self._globals = {module: dict(vars(module)) for module in modules}
        self._functions: list[tuple[FunctionType, Any]] = []
        self._is_immutable = all(
            self._add_value(value, module)
            for module, values in self._globals.items()
            for name, value in values.items()
            if name not in _IMPORT_ATTRIBUTES
        )

    def is_unchanged(self) -> bool:
        """Return whether the modules are as a new import would leave them."""
        return (
            self._is_immutable
            and all(not vars(f) and f.__defaults__ is defaults for f, defaults in self._functions)
            and all(
                vars(module).keys() == values.keys()
                and all(map(operator.is_, vars(module).values(), values.values(), strict=True))
                for module, values in self._globals.items()
            )
        )

    def _add_value(self, value: Any, module: ModuleType) -> bool:
        """Return whether `value` has no state that `module` created and that cannot be watched."""
        kind = type(value)
        if kind is FunctionType and value.__globals__ is vars(module):
            self._functions.append((value, value.__defaults__))
            value = (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
        if type(value) is tuple:
            return all(self._add_value(item, module) for item in value)
        if isinstance(value, type):
            return value.__module__ != module.__name__
        return kind in _STATELESS_TYPES


class ForkPoint:
    """The state of a loaded process that `fork` does not copy: file offsets and `random`."""

    def __init__(self, own_descriptor: int) -> None:
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer) and thread.finished.is_set():
                thread.join(_THREAD_EXIT_SECONDS)
        # Threads, child processes, pipes and shared memory would not be duplicated.
        self.is_usable = (
            hasattr(os, "fork") and threading.active_count() == 1 and not has_children()
        )
        self._offsets: dict[int, int] = {}
        self._random_state = random.getstate()
        for descriptor in set(range(3, MAX_OPEN_FILES)) - {own_descriptor}:
            with contextlib.suppress(OSError):
                status = os.fstat(descriptor)
                is_file = stat.S_ISREG(status.st_mode) and status.st_nlink > 0
                self.is_usable &= is_file or stat.S_ISCHR(status.st_mode)
                self._offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)

    def restore(self) -> None:
        """Restore the state in a forked child."""
        random.setstate(self._random_state)
        for descriptor, offset in self._offsets.items():
            with contextlib.suppress(OSError):  # matplotlib closes its fonts in a forked child.
                os.lseek(descriptor, offset, os.SEEK_SET)


def has_children() -> bool:
    """Return whether this process has a child process, running or not yet waited for."""
    if sys.platform == "win32":
        return bool(multiprocessing.active_children())
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _has_only_new_submodules(module: ModuleType, before: dict[str, Any]) -> bool:
    prefix = f"{module.__name__}."
    before.update({n: v for n, v in vars(module).items() if sys.modules.get(prefix + n, n) is v})
    return vars(module) == before


def _get_settings() -> tuple[Any, ...]:
    context = decimal.getcontext()
    return (
        np.geterr(),
        np.get_printoptions(),
        sys.getrecursionlimit(),
        sys.get_int_max_str_digits(),
        (context.prec, context.rounding),
        [entry for entry in warnings.filters if entry[0] == "error"],
        warnings.showwarning,
        os.getcwd(),
        len(os.environ),
        threading.active_count(),
        has_children(),
    )
