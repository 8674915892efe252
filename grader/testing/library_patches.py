"""Patches in the judge for library functions that would look at a proxy instead of its object."""

import dataclasses
import functools
import inspect
import types
import unittest.case
from collections.abc import Callable
from typing import Any

import pytest
lazy import hypothesis
lazy from hypothesis.errors import UnsatisfiedAssumption

from grader.sandbox.errors import RemoteError
from grader.sandbox.module_proxy import get_owner, get_remote_signature

_FORWARDED_FUNCTIONS = {
    inspect: (
        *("getsource", "getsourcelines", "getdoc", "getfullargspec"),
        *("isgeneratorfunction", "iscoroutinefunction", "isabstract", "getgeneratorstate"),
    ),
    dataclasses: ("is_dataclass", "fields", "asdict", "astuple", "replace"),
}


def patch_libraries(patch: pytest.MonkeyPatch) -> None:
    """Adapt the libraries that checks use, until `patch` is undone."""
    patch.setattr(pytest.RaisesExc, "matches", _wrap_matches(pytest.RaisesExc.matches))
    # unittest's diff of two long values takes quadratic time, and is never shown.
    patch.setattr(unittest.case, "difflib", types.SimpleNamespace(ndiff=lambda *_: []))
    patch.setattr(inspect, "signature", _wrap_for_proxies(inspect.signature, get_remote_signature))
    for module, names in _FORWARDED_FUNCTIONS.items():
        for name in names:
            function = getattr(module, name)
            forward = functools.partial(_call_remotely, f"{module.__name__}:{name}")
            patch.setattr(module, name, _wrap_for_proxies(function, forward))


def patch_hypothesis(patch: pytest.MonkeyPatch) -> None:
    """Let test bodies run outside Hypothesis, until `patch` is undone."""
    patch.setattr(hypothesis, "assume", _assume)
    for name in ("note", "event", "target"):
        patch.setattr(hypothesis, name, _ignore_during_replay(getattr(hypothesis, name)))


def _wrap_for_proxies(
    function: Callable[..., Any], forward: Callable[..., Any]
) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(subject: Any, /, *arguments: Any, **keywords: Any) -> Any:
        owner = get_owner(subject)
        target = forward if owner and not owner.is_closed else function
        return target(subject, *arguments, **keywords)

    return wrapper


def _call_remotely(path: str, subject: Any, /, *arguments: Any, **keywords: Any) -> Any:
    return get_owner(subject).request("apply", None, path, (path, subject, *arguments), keywords)


def _wrap_matches(matches: Callable[..., bool]) -> Callable[..., bool]:
    def wrapper(raises: pytest.RaisesExc[Any], error: BaseException | None) -> bool:
        if isinstance(error, RemoteError) and not isinstance(error, raises.expected_exceptions):
            error.instead_of = " or ".join(cls.__name__ for cls in raises.expected_exceptions)
        return matches(raises, error)

    return wrapper


def _assume(condition: object) -> bool:
    if not condition:
        raise UnsatisfiedAssumption
    return True


def _ignore_during_replay(function: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(value: Any, *arguments: Any, **keywords: Any) -> Any:
        if hypothesis.currently_in_test_context():
            return function(value, *arguments, **keywords)
        return value

    return wrapper
