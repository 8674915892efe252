"""The only module that uses private names of Hypothesis. Its contract test guards upgrades."""

import functools
from collections.abc import Callable
from typing import Any

import pytest
lazy from hypothesis import HealthCheck, Phase, Verbosity, seed, settings
lazy from hypothesis.internal.conjecture import providers
lazy from hypothesis.internal.constants_ast import Constants

_SETTINGS = "_hypothesis_internal_use_settings"


def relax_settings(item: Any, patch: pytest.MonkeyPatch | None = None, **changes: Any) -> None:
    """Apply `changes` to the settings of `item`, until `patch` is undone if one is given.

    By default the deadline and the fixture health check are off: a call has its own time limit,
    and cases are meant to share fixtures.
    """
    test = getattr(item.obj, "__func__", item.obj)
    if current := getattr(test, _SETTINGS, None):
        suppressed = {HealthCheck.function_scoped_fixture, HealthCheck.too_slow}
        changes.setdefault("suppress_health_check", [*suppressed, *current.suppress_health_check])
        assign: Any = patch.setattr if patch else setattr
        assign(test, _SETTINGS, settings(current, deadline=None, **changes))


def disable_local_constants(patch: pytest.MonkeyPatch) -> None:
    """Stop Hypothesis drawing the literals of imported local modules, until `patch` is undone."""
    patch.setattr(providers, "_get_local_constants", Constants)
    providers.CONSTANTS_CACHE.cache.clear()


def get_test_body(item: pytest.Function) -> Callable[..., Any]:
    """Return the test function of `item`, without the Hypothesis wrapper."""
    if not hasattr(item.obj, "hypothesis"):
        return item.obj  # type: ignore[no-any-return]
    inner: Callable[..., Any] = item.obj.hypothesis.inner_test
    return inner if item.instance is None else functools.partial(inner, self=item.instance)


def seed_test(item: pytest.Function, seed_text: str) -> None:
    """Make Hypothesis run `item` on the inputs from `seed_text`, and stop at the first failure."""
    relax_settings(
        item,
        database=None,
        derandomize=False,
        phases=[Phase.explicit, Phase.generate],
        report_multiple_bugs=False,
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )
    seed(seed_text)(getattr(item.obj, "__func__", item.obj))
